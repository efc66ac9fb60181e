"""A connection to an MQTT broker."""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import aiomqtt
from aiomqtt.exceptions import MqttConnectError

from .intake import FeedDown, LoginNeeded
from .settings import Broker

TIMEOUT_SECONDS = 10
KEEPALIVE_SECONDS = 30
REFUSED_LOGINS = ("Not authorized", "Bad user name or password")

quiet = logging.getLogger("costwall.mqtt")
quiet.disabled = True  # its failures come back as exceptions, and are logged from there


class Connector:
    def __init__(self, broker: Broker, folder: Path = Path()) -> None:
        self.broker = broker
        self._tls = broker.tls_context(folder) if broker.parts.scheme == "mqtts" else None

    @asynccontextmanager
    async def connect(
        self, *, manual_acks: bool = False, **options: Any
    ) -> AsyncIterator[aiomqtt.Client]:
        """Connect a new client: one that is used again does not wait for the broker's reply."""
        broker, parts = self.broker, self.broker.parts
        password = broker.password.get_secret_value() if broker.password else None
        client = aiomqtt.Client(
            str(parts.hostname),
            broker.port,
            username=broker.username or (parts.username and unquote(parts.username)),
            password=password or (parts.password and unquote(parts.password)),
            tls_context=self._tls,
            timeout=TIMEOUT_SECONDS,
            keepalive=KEEPALIVE_SECONDS,
            socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
            logger=quiet,
            **options,
        )
        client._client.manual_ack_set(manual_acks)  # aiomqtt 2 has no public way
        try:
            async with client:
                yield client
        except aiomqtt.MqttError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError from None  # a failed goodbye is no reason to retry
            if isinstance(error, MqttConnectError) and str(error.rc) in REFUSED_LOGINS:
                raise LoginNeeded(
                    f"The broker at {broker.address} refused the login. Check its username "
                    "and password in the settings."
                ) from None
            raise FeedDown(str(error)) from None


def acknowledge(client: aiomqtt.Client, messages: list[aiomqtt.Message]) -> None:
    for message in messages:
        client._client.ack(message.mid, message.qos)
