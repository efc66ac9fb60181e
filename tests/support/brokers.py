"""Stand-ins for Kite, OpenAlgo and Upstox on loopback, from their protocols, with their faults.

The feeds play `Day`s of bars as ticks: a bar's open, high, low and close are four trades, a
quarter of its volume each. The Nifty ticks every few seconds.
"""

import asyncio
import gzip
import hashlib
import json
import struct
import threading
from collections import defaultdict
from contextlib import AsyncExitStack, contextmanager, suppress
from datetime import date, datetime, timedelta
from urllib.parse import parse_qs, unquote, urlsplit

import numpy as np
from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from costwall.core.times import day_of, local

from .days import as_day_bars

KEY, SECRET, TOKEN, REQUEST_TOKEN = "key7f3a", "secret9c1d", "token5b2e", "request4d8f"
UPSTOX_TOKEN = "eyJhead.body-4c7a_9.signature"
NIFTY, STEP_SECONDS = 256265, 5
OHLCV = ("open", "high", "low", "close", "volume")


def stock_packet(token, time, price, volume, spread=0.1):
    paise = round(price * 100)
    book = [
        struct.pack(">IIH2x", 100_000 * level, paise + side * round(spread * 50) * level, level)
        for side in (-1, 1)
        for level in range(1, 6)
    ]
    head = token, paise, 1, paise, int(volume), 0, 0, *[paise] * 4, time, 0, 0, 0, time
    return struct.pack(">16I", *head) + b"".join(book)


def index_packet(token, time, price):
    return struct.pack(">6IiI", token, *[round(price * 100)] * 5, -120, time)


def frame(*packets):
    sized = (struct.pack(">H", len(packet)) + packet for packet in packets)
    return struct.pack(">H", len(packets)) + b"".join(sized)


class Broker:
    """Set `mute` to "ticks" or "all", or `down` to refuse. History takes its turn of `faults`.

    `distort` is given a reply's rows, each a start and its values, and returns those to send.
    """

    def __init__(self, days, now, tls=None, pause_seconds=1):
        self.days, self.now, self.tls = as_day_bars(days), now, tls
        self.symbols = self.days[0].symbols
        self.mute, self.down, self.faults = None, False, []
        self.distort = lambda rows: rows
        self.requests, self.handshakes, self.sockets = [], [], set()
        self._pause_seconds, self.trades = pause_seconds, defaultdict(list)
        for day in self.days:
            totals = defaultdict(float)
            for symbol, start, *prices, volume in self._bars(day):
                for quarter, price in enumerate(prices):
                    totals[symbol] += (volume + quarter) // 4
                    at = start + quarter * day.seconds // 4
                    self.trades[at].append((symbol, at, price, totals[symbol]))

    @staticmethod
    def _bars(day):
        for bars in day.intervals():
            for symbol, *values in zip(
                bars.symbols, *(bars.columns[c].tolist() for c in OHLCV), strict=True
            ):
                if not np.isnan(values[3]):
                    yield symbol, bars.start, *values

    def candles(self, symbol, first, last, daily):
        found = []
        for day in (day for day in self.days if first <= day.day <= last):
            rows = [
                row for name, *row in self._bars(day) if name == symbol and row[0] <= self.now()
            ]
            if daily and rows:
                _, opens, highs, lows, closes, volumes = zip(*rows, strict=True)
                rows = [
                    [day.start - 33_300, opens[0], max(highs), min(lows), closes[-1], sum(volumes)]
                ]
            found += rows
        return self.distort(found)

    def asked(self, words):
        return [request for request in self.requests if words in request["path"]]

    def drop(self):
        for socket in self.sockets:
            socket.transport.abort()

    async def __aenter__(self):
        self._stack, secure = AsyncExitStack(), "s" if self.tls else ""
        where = {"host": "127.0.0.1", "port": 0, "ssl": self.tls}
        http = await self._stack.enter_async_context(
            await asyncio.start_server(self._http, **where)
        )
        sockets = await self._stack.enter_async_context(
            serve(self._socket, process_request=self._handshake, ping_interval=None, **where)
        )
        ws_port, http_port = (each.sockets[0].getsockname()[1] for each in (sockets, http))
        self.feed = {
            "kind": self.kind,
            "api_key": KEY,
            "url": f"ws{secure}://127.0.0.1:{ws_port}",
            "api_url": f"http{secure}://127.0.0.1:{http_port}",
            "symbols": list(self.symbols),
        }
        if self.kind == "kite":
            self.feed |= {"api_secret": SECRET, "login_url": self.feed["api_url"] + "/login"}
        return self

    async def __aexit__(self, *error):
        self.drop()
        await self._stack.aclose()

    async def _http(self, reader, writer):
        with suppress(OSError, asyncio.IncompleteReadError):
            first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode().strip().split("\r\n")
            headers = {name.lower(): value for name, value in (x.split(": ", 1) for x in lines)}
            body = (await reader.readexactly(int(headers.get("content-length", 0)))).decode()
            address = urlsplit(first.split()[1])
            request = {"path": address.path, "query": parse_qs(address.query), "body": body}
            self.requests.append(request := request | {"headers": headers, "at": self.now()})
            fault = self.faults.pop(0) if "histor" in address.path and self.faults else None
            if isinstance(fault, int):
                status, reply = fault, {"status": "error", "message": f"failed for {KEY}"}
            else:
                status, reply = self.answer(request, {"empty": 0, "partial": 400}.get(fault))
            content = json.dumps(reply) if isinstance(reply, dict) else reply
            content = content.encode() if isinstance(content, str) else content
            head = f"HTTP/1.1 {status} -\r\nConnection: close\r\nContent-Length: {len(content)}"
            writer.write(f"{head}\r\n\r\n".encode() + content[: 10 if fault == "cut" else None])
            await writer.drain()
        writer.close()

    def _handshake(self, socket, request):
        self.handshakes.append(self.now())
        return socket.respond(503, "") if self.down else self.refusal(socket, request)

    def refusal(self, socket, request):
        return None

    async def _socket(self, socket):
        self.sockets.add(socket)
        with suppress(ConnectionClosed):
            if not (wanted := await self.greet(socket)):
                return
            second = int(self.now())
            old = (self.trades[at] for at in sorted(self.trades) if at <= second)
            stored = {trade[0]: trade for trades in old for trade in trades}
            await self.send(socket, wanted, list(stored.values()), None)
            while True:
                await asyncio.sleep(self._pause_seconds)
                while second < int(self.now()):
                    second += 1
                    trades = self.trades.get(second, [])
                    trading = "09:15" <= f"{local(second):%H:%M}" < "15:30"
                    if trading and not self.mute and (trades or second % STEP_SECONDS < 2):
                        await self.send(socket, wanted, trades, second)
                    elif self.mute != "all" and second % 2:
                        await self.heartbeat(socket)


class Kite(Broker):
    kind, token, paid, order_news = "kite", TOKEN, True, '{"type": "order", "data": {}}'

    def token_of(self, symbol):
        return (self.symbols.index(symbol) + 1) << 8 | 1

    def refusal(self, socket, request):
        query = parse_qs(urlsplit(request.path).query)
        valid = query == {"api_key": [KEY], "access_token": [self.token]}
        return None if valid else socket.respond(403, "")

    async def greet(self, socket):
        subscribe, mode = json.loads(await socket.recv()), json.loads(await socket.recv())
        assert (subscribe["a"], mode) == ("subscribe", {"a": "mode", "v": ["full", subscribe["v"]]})
        await socket.send(self.order_news)
        return subscribe["v"]

    async def send(self, socket, tokens, trades, second):
        packets = [stock_packet(self.token_of(symbol), *trade) for symbol, *trade in trades]
        packets += [index_packet(NIFTY, second, 21_000)] if second else []
        await socket.send(frame(*(p for p in packets if int.from_bytes(p[:4]) in tokens)))

    async def heartbeat(self, socket):
        await socket.send(b"\0")

    def answer(self, request, most):
        path, query = request["path"], request["query"]

        def error(status, kind, message):
            return status, {"status": "error", "error_type": kind, "message": message}

        if path == "/session/token":
            checksum = hashlib.sha256((KEY + REQUEST_TOKEN + SECRET).encode()).hexdigest()
            if parse_qs(request["body"]).get("checksum") != [checksum]:
                return error(403, "TokenException", f"Invalid `checksum` in {request['body']}")
            return 200, {"status": "success", "data": {"access_token": self.token}}
        headers = request["headers"]
        if (headers["authorization"], headers["x-kite-version"]) != (
            f"token {KEY}:{self.token}",
            "3",
        ):
            return error(403, "TokenException", f"Incorrect {headers['authorization']}")
        if path in ("/instruments/NSE", "/instruments/NFO"):
            rows = [f"{self.token_of(s)},{s},{s},0.05,NSE" for s in self.symbols]
            rows += [f"{NIFTY},NIFTY 50,NIFTY 50,0,INDICES"]
            if path.endswith("NFO"):
                rows = [f"2,{self.symbols[0]}24JANFUT,{self.symbols[0]},0.05,NFO-FUT"]
            return 200, "\n".join(["instrument_token,tradingsymbol,name,tick_size,segment", *rows])
        if not self.paid:
            return error(403, "PermissionException", "Insufficient permission for that call.")
        if path == "/quote":
            limits = {"lower_circuit_limit": 1, "upper_circuit_limit": 9000.5}
            return 200, {"status": "success", "data": dict.fromkeys(query["i"], limits)}
        *_, token, interval = path.split("/")
        first, last = (datetime.fromisoformat(query[end][0]).date() for end in ("from", "to"))
        if (last - first).days >= {"minute": 60, "5minute": 100, "day": 2000}[interval]:
            return error(400, "InputException", "interval exceeds max limit")
        rows = self.candles(self.symbols[(int(token) >> 8) - 1], first, last, interval == "day")
        candles = [[f"{local(start):%Y-%m-%dT%H:%M:%S%z}", *rest] for start, *rest in rows]
        return 200, {"status": "success", "data": {"candles": candles[:most]}}


class OpenAlgo(Broker):
    """Each broker `behind` it has the habits of its adapter.

    Zerodha sends only depth messages. Fyers' hold no trade, and it takes any name. Upstox stamps a
    quote with its day's midnight. Dhan has few bar lengths. `listed` has the server's spelling of
    a name, and `capacity` its count of subscriptions. The Nifty's history is the last name's.
    """

    kind, behind, logged_in, capacity, clock_error_seconds = "openalgo", "zerodha", True, 99, 0

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.listed = {symbol: symbol for symbol in self.symbols}

    async def greet(self, socket):
        request = json.loads(await socket.recv())
        if request != {"action": "authenticate", "api_key": KEY} or not self.logged_in:
            code = "BROKER_ERROR" if request["api_key"] == KEY else "AUTHENTICATION_ERROR"
            await socket.send(
                json.dumps({"status": "error", "code": code, "message": str(request)})
            )
            return None
        await socket.send('{"type": "auth", "status": "success", "user_id": 7}')
        known = [("NIFTY", "NSE_INDEX"), *((symbol, "NSE") for symbol in self.listed.values())]
        taken, mode = [], 2
        while mode == 2:
            request = json.loads(await socket.recv())
            assert request["action"] == "subscribe" and request["symbols"]
            mode, entries = request["mode"], []
            for each in request["symbols"]:
                answer = {"status": "error"}
                if len(taken) >= self.capacity:
                    answer["message"] = f"Maximum capacity reached: {self.capacity} symbols."
                elif tuple(each.values()) not in known and self.behind != "fyers":
                    answer["message"] = "Symbol {symbol} not found for {exchange}".format(**each)
                else:
                    answer["status"] = "success"
                    taken.append((each["symbol"], mode))
                entries.append(each | answer)
            reply = {"type": "subscribe", "status": "partial", "subscriptions": entries}
            await socket.send(json.dumps(reply))
        return taken

    async def send(self, socket, taken, trades, second):
        stamp = (second or self.now()) + self.clock_error_seconds
        stamp *= 1 if self.behind == "fyers" else 1000

        async def send(symbol, mode, at, exchange="NSE", **data):
            data["timestamp"] = int(stamp)
            if self.behind == "upstox" and mode == 2:
                data["timestamp"] = int(local(at).replace(hour=0, minute=0, second=0).timestamp())
                data["timestamp"] *= 1000
            head = {"type": "market_data", "symbol": symbol, "exchange": exchange, "mode": mode}
            await socket.send(json.dumps(head | {"data": data}))

        for name, at, price, volume in trades:
            if (symbol := self.listed.get(name), 2) not in taken:
                continue
            depth = {
                name: [{"price": round(price + side * 0.05, 2), "quantity": 100_000, "orders": 1}]
                + [{"price": 0, "quantity": 0}] * 4
                for name, side in (("buy", -1), ("sell", 1))
            }
            if self.behind in ("fyers", "upstox") or (symbol, 3) not in taken:
                await send(symbol, 2, at, ltp=price, volume=volume)
            if (symbol, 3) not in taken:
                continue
            if self.behind in ("fyers", "upstox"):
                await send(symbol, 3, at, ltp=price + 7, depth=depth)
            else:
                await send(symbol, 3, at, ltp=price, volume=volume, depth=depth)
        await send("NIFTY", 2, int(self.now()), "NSE_INDEX", ltp=21_000)

    async def heartbeat(self, socket):
        await socket.ping()

    def answer(self, request, most):
        question = json.loads(request["body"])
        if request["path"] != "/api/v1/history" or question["apikey"] != KEY:
            return 403, {"status": "error", "message": "Invalid openalgo apikey"}
        names = {spelling: name for name, spelling in self.listed.items()}
        names["NIFTY"] = self.symbols[-1]
        if question["symbol"] not in names:
            return 400, {"status": "error", "message": f"Symbol '{question['symbol']}' not found"}
        if self.behind == "dhan" and question["interval"] in ("3m", "10m", "30m"):
            message = f"Unsupported interval '{question['interval']}'. Supported intervals are: 1m"
            return 500, {"status": "error", "message": message}
        span = (date.fromisoformat(question[end]) for end in ("start_date", "end_date"))
        rows = self.candles(names[question["symbol"]], *span, daily := question["interval"] == "D")
        data = [
            dict(zip(OHLCV, rest, strict=True), timestamp=start + daily * 19_800, oi=0)
            for start, *rest in rows
        ]
        return 200, {"status": "success", "data": data[:most]}


class Upstox(Broker):
    """History only, newest first, with today's apart. Set `token` to make it ask for one."""

    kind, token = "upstox", None

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.keys = {f"NSE_EQ|INE{n:09}": symbol for n, symbol in enumerate(self.symbols)}
        self.instruments = [self.instrument(key, symbol) for key, symbol in self.keys.items()]

    @staticmethod
    def instrument(key, symbol, series="EQ", **more):
        head = {"segment": key.partition("|")[0], "instrument_key": key, "tick_size": 5.0}
        return head | {"trading_symbol": symbol, "instrument_type": series} | more

    @property
    def settings(self):
        url = self.feed["api_url"]
        return {"api_url": url, "instruments_url": f"{url}/NSE.json.gz"}

    def answer(self, request, most):
        def error(status, message):
            return status, {"status": "error", "errors": [{"errorCode": "UD", "message": message}]}

        if request["path"] == "/NSE.json.gz":
            ready = isinstance(listed := self.instruments, bytes)
            return 200, listed if ready else gzip.compress(json.dumps(listed).encode())
        given = request["headers"].get("authorization")
        if self.token and given != f"Bearer {self.token}":
            return error(401, f"Invalid token used to access API: {given}")
        path = request["path"].removeprefix("/v3/historical-candle/")
        key, unit, _, *span = map(unquote, path.removeprefix("intraday/").split("/"))
        last = first = day_of(self.now())
        if span:
            last, first = map(date.fromisoformat, span)
            if not 0 <= (last - first).days <= (3650 if unit == "days" else 28):
                return error(400, "Invalid date range")
            last = min(last, day_of(self.now()) - timedelta(days=1))
        if key not in self.keys or "|" in path:
            return error(400, "Invalid Instrument key")
        rows = self.candles(self.keys[key], first, last, unit == "days")[::-1]
        candles = [[local(start).isoformat(), *rest, 0] for start, *rest in rows]
        return 200, {"status": "success", "data": {"candles": candles[:most]}}


@contextmanager
def in_background(broker):
    """Serve from a thread, for commands that run in a process of their own."""
    loop = asyncio.new_event_loop()
    loop.run_until_complete(broker.__aenter__())
    (thread := threading.Thread(target=loop.run_forever)).start()
    broker.loop = loop
    try:
        yield broker
    finally:
        asyncio.run_coroutine_threadsafe(broker.__aexit__(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


def write_config(folder, feed, books=None, extra=""):
    sections = {"feed": feed} | {
        f"books.{name}": book for name, book in (books or {"fade": {"strategy": "fade"}}).items()
    }
    lines = [extra]
    for name, values in sections.items():
        lines += [f"[{name}]", *(f"{key} = {json.dumps(value)}" for key, value in values.items())]
    (folder / "config.toml").write_text("\n".join(lines))
    return folder / "config.toml"
