"""A name server that stands in for Docker's, so that nginx finds the containers as it would."""

import socket
import struct
import threading
from socketserver import BaseRequestHandler, UDPServer

_ANSWERED, _NO_SUCH_NAME = 0x8180, 0x8183


class NameServer(UDPServer):
    def __init__(self, addresses_of):
        super().__init__(("127.0.0.1", 0), _Question)
        self.addresses_of = addresses_of
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Question(BaseRequestHandler):
    def handle(self):
        packet, listener = self.request
        question = packet[12:]
        found = self.server.addresses_of(question[1 : 1 + question[0]].decode())
        header = struct.pack("!5H", _ANSWERED if found else _NO_SUCH_NAME, 1, len(found), 0, 0)
        # Each record: a pointer to the question's name, type A, class IN, no lifetime, 4 bytes.
        records = [struct.pack("!3HIH", 0xC00C, 1, 1, 0, 4) + socket.inet_aton(a) for a in found]
        listener.sendto(packet[:2] + header + question + b"".join(records), self.client_address)
