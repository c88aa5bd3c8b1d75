"""One account on a real Open WebUI, driven without a browser over the REST and socket calls that the web app makes."""

import json
import queue
import re
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field

import requests

PASSWORD = "Only-for-tests-1"
DIALOGS = ("input", "confirmation", "request:elicitation", "request:user_input")


def request(method, url, token=None, **options):
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    response = requests.request(method, url, headers=headers, timeout=120, **options)
    assert response.ok, f"{method} {url}: {response.status_code} {response.text[:1000]}"
    return response.json()


def ends_dialog(event):
    return event["type"] == "notification" and not event["data"]["content"].startswith("The lesson was not saved")


@dataclass
class Reply:
    """An assistant message. `messages` is the conversation up to and including it."""

    id: str
    chat_id: str
    model: str
    messages: list
    events: list = field(default_factory=list)

    @property
    def text(self):
        return self.messages[-1]["content"]

    @property
    def statuses(self):
        return [
            line for event in self.events if event["type"] == "status" and (line := event["data"].get("description"))
        ]

    @property
    def error(self):
        return next((event["data"]["error"] for event in self.events if event["type"] == "chat:message:error"), None)


@dataclass
class Press:
    """What a button did: the host's response, and the events that the tab got."""

    result: object
    events: list

    @property
    def toasts(self):
        return [event["data"]["content"] for event in self.events if event["type"] == "notification"]

    @property
    def dialogs(self):
        return [event for event in self.events if event["type"] in DIALOGS]


class User:
    def __init__(self, host, session):
        self.host, self.session = host, session
        self.id, self.token, self.email = session["id"], session["token"], session["email"]
        self.events = []  # (message id, event) for all that this user's socket has received
        self.patience = 60  # seconds to wait for an event
        self._socket = None
        self._answer = lambda dialog: False
        self._arrived = threading.Condition()

    def get(self, path):
        return request("GET", self.host.url + path, self.token)

    def post(self, path, body=None):
        return request("POST", self.host.url + path, self.token, json=body)

    def delete(self, path):
        return request("DELETE", self.host.url + path, self.token)

    def set_valves(self, function, **values):
        self.post(f"/api/v1/functions/id/{function}/valves/user/update", values)

    def upload(self, name, text):
        """Upload a document, and return it in the form that `ask(files=[...])` takes."""
        url = f"{self.host.url}/api/v1/files/?process_in_background=false"
        file = request("POST", url, self.token, files={"file": (name, text.encode(), "text/plain")})
        return {"type": "file", "id": file["id"], "url": file["id"], "name": name, "file": file}

    def complete(self, messages, model="alpha", **extra):
        """Call the host as an API client does: no chat, no message id. Takes a prompt or a list of messages."""
        messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
        return self.post("/api/chat/completions", {"model": model, "messages": messages, **extra})

    def ask(self, prompt, model="alpha", *, after=None, temporary=False, files=(), **extra):
        """Send a prompt in a new chat, or `after` a Reply, and wait for the Reply."""
        session_id = self.connect()
        earlier = after.messages if after else []
        question = {
            "id": str(uuid.uuid4()),
            "parentId": after and after.id,
            "childrenIds": [],
            "role": "user",
            "content": prompt,
            "timestamp": int(time.time()),
            "models": [model],
            **({"files": list(files)} if files else {}),
        }
        prefix = "temporary" if self.host.version >= (0, 12) else "local"
        chat_id = after.chat_id if after else f"{prefix}:{session_id}" if temporary else None
        reply_id = str(uuid.uuid4())
        body = {
            "stream": True,
            "model": model,
            "messages": [{"role": message["role"], "content": message["content"]} for message in [*earlier, question]],
            "session_id": session_id,
            "chat_id": chat_id,
            "id": reply_id,
            "parent_id": question["parentId"],
            "user_message": question,
            "files": [file for file in files if file["type"] != "image"] or None,
            **extra,
        }
        chat_id = self.post("/api/chat/completions", body).get("chat_id") or chat_id
        self.wait_for_event(reply_id, lambda event: event["type"] == "chat:active" and not event["data"]["active"])
        events = self.events_of(reply_id)
        text = "".join(
            part.get("text", "")
            for event in events
            if event["type"] == "chat:completion" and event["data"].get("done")
            for item in event["data"].get("output") or []
            if item["type"] == "message"
            for part in item["content"]
        )
        answer = {"id": reply_id, "role": "assistant", "content": text, "timestamp": int(time.time())}
        return Reply(reply_id, chat_id, model, [*earlier, question, answer], events)

    def press(self, button, reply, answer=lambda dialog: False):
        """Press "up", "down" or "lessons" under a Reply. `answer(dialog)` gives the tab's response to each dialog."""
        messages = [{key: message[key] for key in ("id", "role", "content", "timestamp")} for message in reply.messages]
        body = {"model": reply.model, "messages": messages, "chat_id": reply.chat_id, "id": reply.id}
        self._answer, seen = answer, len(self.events_of(reply.id))
        result = self.post(f"/api/chat/actions/lessonbook_feedback.{button}", {**body, "session_id": self.connect()})
        if button == "down":  # The request has ended, and the dialog goes on until its closing toast.
            with self._arrived:
                assert self._arrived.wait_for(lambda: any(map(ends_dialog, self.events_of(reply.id)[seen:])), 120)
        self._socket.call("usage", {"model": reply.model}, timeout=60)  # Its answer follows all earlier events.
        return Press(result, self.events_of(reply.id)[seen:])

    def teach(self, reply, lesson, **fields):
        """Thumbs-down, then submit the form with this lesson and any other fields. Declines what is asked next."""
        answered = []

        def answer(dialog):
            if answered:
                return False
            answered.append(dialog)
            if dialog["type"] == "input":
                return lesson
            schema = dialog["data"]["requestedSchema"]["properties"]
            defaults = {name: spec["default"] for name, spec in schema.items() if "default" in spec}
            return {"action": "accept", "content": {**defaults, "lesson": lesson, **fields}}

        return self.press("down", reply, answer)

    def rate_natively(self, reply, rating, **data):
        """Press the host's own thumb (1 or -1), with an optional reason or comment. Returns the feedback."""
        form = {
            "type": "rating",
            "data": {"rating": rating, "model_id": reply.model, **data},
            "meta": {"message_id": reply.id, "chat_id": reply.chat_id, "model_id": reply.model},
        }
        return self.post("/api/v1/evaluations/feedback", form)

    def events_of(self, message_id):
        with self._arrived:
            return [event for owner, event in self.events if owner == message_id]

    def wait_for_event(self, message_id, matches, timeout=None):
        with self._arrived:
            timeout = timeout or self.patience
            found = self._arrived.wait_for(lambda: next(filter(matches, self.events_of(message_id)), None), timeout)
        assert found, f"No such event among {self.events_of(message_id)}"
        return found

    def connect(self):
        """Open this user's socket if it is closed, and return its session id."""
        if self._socket is None:
            self._socket = _Socket(self.host.url, self.token, self._on_event)
        return self._socket.id

    def disconnect(self):
        if self._socket:
            self._socket.close()
            self._socket = None

    def _on_event(self, envelope):
        event = envelope["data"]
        with self._arrived:
            self.events.append((envelope.get("message_id"), event))
            self._arrived.notify_all()
        return self._answer(event) if event.get("type") in DIALOGS else True


class _Socket:
    """A Socket.IO client that handles events in order, as a tab does. python-socketio's gives each its own thread."""

    def __init__(self, url, token, on_event):
        import websocket

        self._on_event, self._acknowledged = on_event, queue.Queue()
        address = f"ws{url.removeprefix('http')}/ws/socket.io/?EIO=4&transport=websocket"
        self._wire = websocket.create_connection(address, timeout=120)
        self._closed = (websocket.WebSocketException, OSError)
        self._wire.recv()
        self._wire.send("40" + json.dumps({"token": token}))
        while not (packet := self._wire.recv()).startswith("40"):
            assert not packet.startswith("44"), f"The host refused the socket: {packet}"
        self.id = json.loads(packet[2:])["sid"]
        threading.Thread(target=self._listen, daemon=True).start()
        self.call("user-join", {"auth": {"token": token}})

    def call(self, name, data, timeout=60):
        self._wire.send("421" + json.dumps([name, data]))
        self._acknowledged.get(timeout=timeout)

    def close(self):
        self._wire.abort()
        self._wire.shutdown()

    def _listen(self):
        with suppress(*self._closed):
            while packet := self._wire.recv():
                kind, number, payload = re.fullmatch(r"(4.|.)(\d*)(.*)", packet, re.DOTALL).groups()
                if kind == "2":
                    self._wire.send("3")
                elif kind == "43":
                    self._acknowledged.put(payload)
                elif kind == "42" and (message := json.loads(payload))[0] == "events":
                    response = self._on_event(message[1])
                    if number:
                        self._wire.send(f"43{number}{json.dumps([response])}")
