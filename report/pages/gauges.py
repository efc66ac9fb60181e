"""The daemon's status as Prometheus gauges. docs/report.md lists them."""

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from ...daemon.control import Status


def prometheus_text(status: Status | None) -> bytes:
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(name, meaning, labels, namespace="costwall", registry=registry)

    gauge("healthy", "1 when /healthz answers 200.").set(bool(status and status.healthy))
    gauge("daemon_running", "1 while the daemon reports in.").set(bool(status and status.running))
    if status is None:
        return generate_latest(registry)

    live, feed = status.live, status.live.feed
    for name, meaning, value in (
        ("status_timestamp_seconds", "When the daemon last reported in.", live.updated),
        ("feed_connected", "1 while the feed is connected.", status.running and feed.connected),
        ("feed_stale", "1 when bars are overdue.", feed.stale),
        ("last_bar_timestamp_seconds", "When the newest bar ended.", feed.last_bar_end),
        ("faults", "Faults that stand now.", len(live.faults)),
        ("alarms_unacknowledged", "Alarms not yet acknowledged.", status.unacknowledged_alarms),
        ("alerts_unsent", "Alerts waiting to be delivered.", live.unsent_alerts),
    ):
        if value is not None:
            gauge(name, meaning).set(value)
    profit = gauge("book_profit_rupees", "Net so far, with positions at their last price.", "book")
    held = gauge("book_positions", "Names held.", "book")
    paused = gauge("book_paused", "1 while the book makes no entries.", "book")
    for name, book in live.books.items():
        profit.labels(name).set(book.equity)
        held.labels(name).set(sum(bool(position.quantity) for position in book.positions))
        paused.labels(name).set(bool(book.paused_by))
    return generate_latest(registry)
