"""The documented views: rupees, ISO times, and the run that was last replayed.

Each has a twin, `all_<name>`, that spans every run. Views hold no data, so the writer makes them
anew whenever they differ from these.
"""

from ..core.times import IST_OFFSET_SECONDS

COST_LINES = ("spread", "impact", "brokerage", "stt", "exchange", "sebi", "stamp", "gst", "other")


def _time(column: str, name: str = "", seconds: str = "%S") -> str:
    text = (
        f"strftime('%Y-%m-%dT%H:%M:{seconds}+05:30', {column} + {IST_OFFSET_SECONDS}, 'unixepoch')"
    )
    return f"{text} AS {name or column}"


def _rupees(*names: str, form: str = "{}") -> str:
    return ", ".join(f"{form.format(f'{name}_paise')} / 100.0 AS {name}" for name in names)


def _bps(paise: str, name: str, of: str = "entry_value_paise") -> str:
    return f"1e4 * ({paise}) / nullif({of}, 0) AS {name}"


def _side(column: str, positive: str, negative: str) -> str:
    return f"CASE {column} WHEN 1 THEN '{positive}' WHEN -1 THEN '{negative}' END AS side"


def _item(place: int) -> str:
    return f"json_extract(value, '$[{place}]')"


_SUM, _TRADED = "sum({})", "sum(entry_value_paise)"

VIEWS = {
    "trades": f"""
        SELECT book, date, symbol, {_side("side", "long", "short")}, quantity,
            {_time("entry_time")}, {_time("exit_time")},
            entry_ref, exit_ref, entry_price, exit_price,
            {_rupees("gross", *COST_LINES, "net")}, exit_reason,
            {_rupees("entry_value")}, {_bps("gross_paise", "move_bps")}, wall_bps,
            {_bps("net_paise", "net_bps")},
            {_rupees("expected", "signal_error", "noise")},
            (gross_paise - net_paise) / 100.0 AS cost_drag,
            gross_paise > 0 AND net_paise <= 0 AS lost_to_costs,
            {_rupees("delay", "gap_loss")}, barrier_price, ambiguous, late,
            best_bps, {_time("best_time")}, worst_bps, {_time("worst_time")},
            best_bps > wall_bps AS cleared_wall,
            CASE WHEN best_bps > 1e-6 THEN 1e4 * gross_paise / entry_value_paise / best_bps END
                AS share_kept,
            spread_source, volatility_bps, turnover, exit_date, trade_id, path, run,
            {_rupees("dividends")}
        FROM log_trades""",
    "forecasts": f"""
        SELECT book, date, symbol, score, rank, {_side("side", "long", "short")}, action,
            wall_bps, move_bps, last_price, columns, run, decision
        FROM log_ranked LEFT JOIN log_outcomes USING (run, date, book, decision, symbol)
        UNION ALL
        SELECT book, date, {_item(0)}, {_item(1)}, {_item(2)}, NULL, 'outranked', {_item(3)},
            CASE WHEN moves_bps IS NOT NULL THEN json_extract(moves_bps, '$[' || key || ']') ELSE (
                SELECT move_bps FROM log_outcomes WHERE (run, date, book, decision, symbol)
                    = (bulk.run, bulk.date, bulk.book, bulk.decision, {_item(0)})) END,
            {_item(4)}, {_item(5)}, run, decision
        FROM log_outranked AS bulk
            LEFT JOIN log_outranked_moves USING (run, date, book, decision, part),
            json_each(names)""",
    "days": f"""
        SELECT book, date, coalesce(status, 'no_decision') AS status, trades,
            {_rupees("entry_value", "gross")}, (gross_paise - net_paise) / 100.0 AS costs,
            {_rupees("net")}, {_bps("net_paise", "net_bps")}, top_move_bps, ic, signal,
            {_rupees("cash", "equity", "peak_exposure")}, open_positions, cause,
            {_time("due", "decision_time")}, {_time("fired_at", "decided_at", "%f")},
            days.version, {_rupees("marked", "held", "margin")},
            long_weight, short_weight, market_bps, fan_covered, fan_error, run,
            {_rupees("paid", "risk", "excess", "excess_risk")}, mean_score, stale_open
        FROM log_book_days AS days LEFT JOIN log_decisions USING (run, date, book)
        WHERE decision IS NULL OR decision = (
            SELECT max(decision) FROM log_decisions
            WHERE (run, date, book) = (days.run, days.date, days.book))""",
    "costs": f"""
        SELECT book, date, count(*) AS trades,
            {_rupees("entry_value", "gross", *COST_LINES, "net", form=_SUM)},
            {_bps("sum(gross_paise - net_paise)", "cost_bps", _TRADED)},
            sum(wall_bps * entry_value_paise) / {_TRADED} AS wall_bps, run
        FROM log_trades GROUP BY run, date, book""",
    "orders": f"""
        SELECT book, date, symbol, {_side("side", "buy", "sell")}, quantity, reason,
            {_time("placed.time", "time")}, limit_price, barrier_price, {_time("expires")},
            coalesce(status, 'working') AS status, unfilled, cause,
            {_time("ends.time", "end_time")}, order_id, trade_id, contract, lot, run, kind
        FROM log_orders AS placed LEFT JOIN log_order_ends AS ends USING (run, date, order_id)""",
    "fills": f"""
        SELECT book, date, symbol, {_side("side", "buy", "sell")}, fills.quantity,
            {_time("fills.time", "time")}, reference,
            round((value_paise + side * (spread_paise + impact_paise)) / 100.0 / fills.quantity, 8)
                AS price,
            {_rupees("value", *COST_LINES)}, spread_source, order_id, trade_id, run
        FROM log_fills AS fills JOIN log_orders USING (run, date, order_id)""",
    "positions": """
        SELECT book, min(date) AS date, symbol, sum(shares) AS quantity, trade_id, run
        FROM (
            SELECT book, date, symbol, side * fills.quantity AS shares, trade_id, run
            FROM log_fills AS fills JOIN log_orders USING (run, date, order_id)
            UNION ALL
            SELECT book, date, symbol, shares_after - shares_before, trade_id, run
            FROM log_adjustments)
        GROUP BY run, trade_id HAVING sum(shares) != 0""",
    "adjustments": f"""
        SELECT book, date, symbol, {_time("time")}, ratio, shares_before, shares_after,
            {_rupees("cash")}, trade_id, run, cause
        FROM log_adjustments""",
    "skipped": """
        SELECT book, date, symbol, 'ranking' AS stage, reason, run FROM log_unranked
        UNION ALL
        SELECT book, date, symbol, 'order', action, run FROM log_ranked
        WHERE side != 0 AND action NOT IN ('ordered', 'kept', 'resized')
        UNION ALL
        SELECT book, date, symbol, 'fill', cause, run
        FROM (
            SELECT book, date, symbol, cause, run, max(placed.time),
                sum(quantity - unfilled) AS filled
            FROM log_orders AS placed JOIN log_order_ends USING (run, date, order_id)
            WHERE reason = 'entry' GROUP BY run, date, book, symbol, trade_id
        ) WHERE filled = 0""",
    "alarms": f"""
        SELECT book, date, {_time("time")}, kind, subject, message, detector, direction, since,
            before, after, id,
            EXISTS (SELECT 1 FROM log_commands WHERE alarm = id) AS acknowledged, run
        FROM log_alarms""",
    "market": """
        SELECT date, bar_seconds, names, bars, missing_bars, volatility_bps, synthetic,
            lists_dated, before_rules, run
        FROM log_market_days""",
    "set_aside": f"""
        SELECT date, reason, symbol, {_time("start", "time")}, rows, run FROM log_discards""",
    "commands": f"SELECT {_time('time')}, action, book, day, alarm, run FROM log_commands",
    "verdict": """
        SELECT book, days, net_bps, low_bps, high_bps, verdict, evidence, trials, run,
            net, excess_bps
        FROM last_verdicts""",
    "books": "SELECT book, version, settings, run FROM log_books",
}

RUNS = f"""
    SELECT id AS run, mode, {_time("started")},
        (SELECT min(date) FROM log_market_days WHERE run = id) AS first_date,
        (SELECT max(date) FROM log_market_days WHERE run = id) AS last_date,
        (SELECT group_concat(DISTINCT book) FROM log_books WHERE run = id) AS books,
        source, code_version, rules_fingerprint, data_fingerprint,
        (SELECT json_group_object(book, json(settings)) FROM log_books WHERE run = id) AS settings
    FROM log_runs"""


def definitions() -> dict[str, str]:
    shown = "SELECT run FROM log_run_order ORDER BY rowid DESC LIMIT 1"
    return {
        "runs": RUNS,
        **{f"all_{name}": select for name, select in VIEWS.items()},
        **{name: f"SELECT * FROM all_{name} WHERE run = ({shown})" for name in VIEWS},
        "forecasts": f"SELECT * FROM all_forecasts WHERE run = ({shown}) "
        "ORDER BY date, book, decision, rank",
    }
