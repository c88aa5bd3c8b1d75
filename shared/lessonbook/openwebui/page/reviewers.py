"""Naming reviewers on the page."""

from typing import Any

from pydantic import BaseModel

from lessonbook.app.sharing.reviewers import list_reviewers, name_reviewer, remove_reviewer
from lessonbook.errors import NotFoundError
from lessonbook.openwebui.host.calls import host_user_names
from lessonbook.openwebui.host.chats import host_actor
from lessonbook.openwebui.page.visit import ThisVisit
from lessonbook.records.checks import Name


class NewReviewer(BaseModel):
    email: Name
    audience: Name


class NamedReviewer(BaseModel):
    id: Name  # the user's
    audience: Name


async def page_reviewers(visit: ThisVisit) -> dict[str, Any]:
    named = await visit.run(lambda context: list_reviewers(context, visit.actor))
    names = await host_user_names([user for user, _ in named]) if named else {}
    return {"reviewers": [{"user": user, "name": names.get(user, user), "audience": one} for user, one in named]}


async def page_name_reviewer(visit: ThisVisit, new: NewReviewer) -> dict[str, Any]:
    from open_webui.models.users import Users

    if (account := await Users.get_user_by_email(new.email.strip().lower())) is None:
        raise NotFoundError(f"Nobody in Open WebUI has the address {new.email}.")
    reviewer = await host_actor(account.id)
    await visit.run(lambda context: name_reviewer(context, visit.actor, reviewer, new.audience))
    return {"name": account.name}


async def page_remove_reviewer(visit: ThisVisit, named: NamedReviewer) -> dict[str, Any]:
    await visit.run(lambda context: remove_reviewer(context, visit.actor, named.id, named.audience))
    return {}
