"""What the examples share: their options, and a stand-in for the network under the real SDKs."""

import argparse
import json

import httpx


def read_options(description: str, default_model: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--live", action="store_true", help="call a real endpoint, with the SDK's usual key variable")
    parser.add_argument("--base-url", help="with --live: another endpoint than the vendor's own")
    parser.add_argument("--model", default=default_model, help="default: %(default)s")
    parser.add_argument("--db", default=":memory:", help="a store in which to keep the lesson (default: none)")
    options = parser.parse_args()
    if options.base_url and not options.live:
        parser.error("--base-url needs --live")
    return options


def answer(request: httpx.Request) -> httpx.Response:
    """A scripted model that bills in dollars unless its prompt says otherwise, in either vendor's format."""
    body = json.loads(request.content)
    text = f"Invoice total: 800 {'EUR' if 'EUR' in json.dumps(body['messages']) else 'USD'}"
    head = {"id": "offline", "model": body["model"]}
    if request.url.path.endswith("/messages"):
        message = {"type": "message", "role": "assistant", "content": [{"type": "text", "text": text}]}
        usage = {"input_tokens": 0, "output_tokens": 0}
        return httpx.Response(200, json={**head, **message, "stop_reason": "end_turn", "usage": usage})
    choice = {"index": 0, "message": {"role": "assistant", "content": text}, "finish_reason": "stop"}
    return httpx.Response(200, json={**head, "object": "chat.completion", "created": 0, "choices": [choice]})


def offline_arguments() -> dict:
    """Keyword arguments with which an SDK's client opens no connection."""
    return {"api_key": "offline", "http_client": httpx.Client(transport=httpx.MockTransport(answer))}
