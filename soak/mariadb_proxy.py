"""The campaign's proxy, for MariaDB's protocol."""

import select
import socket
from contextlib import suppress

from scripts.postgres_server import HOST
from soak.proxy import Proxy, receive

QUERY, PREPARE = b"\x03", b"\x16"


def receive_packet(peer: socket.socket) -> bytes:
    """Three bytes of length, a sequence number that is 0 for a command, and a body."""
    head = receive(peer, 4)
    return head + receive(peer, int.from_bytes(head[:3], "little"))


class MariaDbProxy(Proxy):
    """Holds only the first packet of a reply, which is all of it for a write."""

    def serve(self, client: socket.socket) -> None:
        with client, suppress(OSError), socket.create_connection((HOST, self.server_port)) as server:
            for peer in (client, server):
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            command = b""

            def send(sql: str) -> bytes:
                body = command + sql.encode()
                server.sendall(len(body).to_bytes(4, "little") + body)
                return receive_packet(server)

            while True:
                ready = select.select([server, client], [], [])[0][0]
                packet = receive_packet(ready)
                if self.down:
                    return
                if ready is client and packet[3] == 0 and (command := packet[4:5]) in (QUERY, PREPARE):
                    self.relay(packet[5:].decode(), client, send)
                else:
                    (client if ready is server else server).sendall(packet)
