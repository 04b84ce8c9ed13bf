"""A scripted model for the benchmarks: `python -m benchmarks.model_server PORT TURNS`.

It speaks OpenAI's chat format, streamed or not. It reads one file in each turn, and then ends.
"""

import json
import re
import socket
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

_RESULT = re.compile(rb'"role": ?"tool"')
_STREAMED = re.compile(rb'"stream": ?true')


def message_for(body: bytes, turns: int) -> dict[str, Any]:
    """The body is searched and not parsed, so that the server's own time stays small."""
    turn = len(_RESULT.findall(body))
    if b'"helix_verdict"' in body:
        name, args = "helix_verdict", {"met": True, "reason": "It has read them."}
    elif turn < turns:
        name, args = "read_file", {"path": f"file{turn}.txt"}
    else:
        return {"role": "assistant", "content": "I have read them all."}
    function = {"name": name, "arguments": json.dumps(args)}
    call = {"index": 0, "id": f"call_{turn}", "type": "function", "function": function}
    return {"role": "assistant", "content": None, "tool_calls": [call]}


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = -1  # the head and the body go in one packet

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        message, is_streamed = message_for(body, int(sys.argv[2])), _STREAMED.search(body)
        tokens = len(body) // 4
        reason = "tool_calls" if "tool_calls" in message else "stop"
        choice = {
            "index": 0,
            "delta" if is_streamed else "message": message,
            "finish_reason": reason,
        }
        answer = json.dumps(
            {
                "id": f"reply-{len(body)}",
                "object": "chat.completion.chunk" if is_streamed else "chat.completion",
                "created": 1,
                "model": "scripted",
                "choices": [choice],
                "usage": {
                    "prompt_tokens": tokens,
                    "completion_tokens": 9,
                    "total_tokens": tokens + 9,
                },
            }
        )
        data = (f"data: {answer}\n\ndata: [DONE]\n\n" if is_streamed else answer).encode()
        self.connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.send_response_only(200)
        self.send_header("Content-Type", "text/event-stream" if is_streamed else "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


if __name__ == "__main__":
    ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
