"""Folders on a real host."""


def add_folder(user, name, parent=None):
    return user.post("/api/v1/folders/", {"name": name, "parent_id": parent})["id"]


def share_folder(owner, folder, *, group=None, user=None, permission="read", **options):
    principal = {"principal_type": "group" if group else "user", "principal_id": group or user.id}
    grants = [{**principal, "permission": one} for one in {"read", permission}]
    owner.post(f"/api/v1/folders/{folder}/access/update", {"access_grants": grants, **options})


def may_share_folders(host):
    """Users may not, by default."""
    permissions = host.admin.get("/api/v1/users/default/permissions")
    permissions["sharing"]["folders"] = True
    host.admin.post("/api/v1/users/default/permissions", permissions)
