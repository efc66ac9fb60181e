-- Rows are only ever added to the log_ tables. Times are Unix seconds, and money is integer paise.
-- Most hold one type of record from core/records.py.

CREATE TABLE log_runs (
    id INTEGER PRIMARY KEY,
    mode TEXT NOT NULL CHECK (mode IN ('replay', 'rehearsal', 'live')),
    started INTEGER NOT NULL,
    code_version TEXT NOT NULL,
    rules_fingerprint TEXT NOT NULL,
    source TEXT NOT NULL,
    data_fingerprint TEXT,
    identity TEXT UNIQUE
) STRICT;

CREATE TABLE log_books (
    run INTEGER NOT NULL REFERENCES log_runs,
    book TEXT NOT NULL,
    version TEXT NOT NULL,
    settings TEXT NOT NULL,
    PRIMARY KEY (run, book, version)
) STRICT;

CREATE TABLE log_market_days (
    run INTEGER NOT NULL REFERENCES log_runs,
    date TEXT NOT NULL,
    bar_seconds INTEGER,
    names INTEGER NOT NULL,
    bars INTEGER NOT NULL,
    missing_bars INTEGER NOT NULL,
    volatility_bps REAL,
    synthetic INTEGER NOT NULL,
    lists_dated TEXT,
    before_rules INTEGER NOT NULL,
    PRIMARY KEY (run, date)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_discards (
    run INTEGER NOT NULL REFERENCES log_runs,
    date TEXT NOT NULL,
    reason TEXT NOT NULL,
    symbol TEXT,
    start INTEGER,
    rows INTEGER NOT NULL
) STRICT;
CREATE INDEX log_discards_by_date ON log_discards (run, date);

CREATE TABLE log_decisions (
    run INTEGER NOT NULL REFERENCES log_runs,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    version TEXT NOT NULL,
    due INTEGER NOT NULL,
    fired_at REAL NOT NULL,
    status TEXT NOT NULL,
    cause TEXT,
    PRIMARY KEY (run, date, book)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_ranked (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    symbol TEXT NOT NULL,
    score REAL NOT NULL,
    rank INTEGER NOT NULL,
    wall_bps REAL NOT NULL,
    last_price REAL NOT NULL,
    side INTEGER NOT NULL,
    action TEXT NOT NULL,
    columns TEXT,
    PRIMARY KEY (run, date, book, rank)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_unranked (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    symbol TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (run, date, book, symbol)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_outcomes (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    symbol TEXT NOT NULL,
    move_bps REAL NOT NULL,
    PRIMARY KEY (run, date, book, symbol)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_orders (
    run INTEGER NOT NULL REFERENCES log_runs,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    symbol TEXT NOT NULL,
    order_id TEXT NOT NULL,
    trade_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    side INTEGER NOT NULL,
    quantity INTEGER NOT NULL CHECK (quantity > 0),
    limit_price REAL,
    barrier_price REAL,
    expires INTEGER,
    reason TEXT NOT NULL,
    contract TEXT,
    lot INTEGER,
    PRIMARY KEY (run, date, order_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_order_ends (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    order_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    status TEXT NOT NULL,
    unfilled INTEGER NOT NULL,
    cause TEXT,
    PRIMARY KEY (run, date, order_id),
    FOREIGN KEY (run, date, order_id) REFERENCES log_orders
) STRICT, WITHOUT ROWID;

CREATE TABLE log_fills (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    order_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    quantity INTEGER NOT NULL CHECK (quantity > 0),
    reference REAL NOT NULL,
    spread_source TEXT NOT NULL,
    value_paise INTEGER NOT NULL,
    spread_paise INTEGER NOT NULL,
    impact_paise INTEGER NOT NULL,
    brokerage_paise INTEGER NOT NULL,
    stt_paise INTEGER NOT NULL,
    exchange_paise INTEGER NOT NULL,
    sebi_paise INTEGER NOT NULL,
    stamp_paise INTEGER NOT NULL,
    gst_paise INTEGER NOT NULL,
    other_paise INTEGER NOT NULL,
    PRIMARY KEY (run, date, order_id, time),
    FOREIGN KEY (run, date, order_id) REFERENCES log_orders
) STRICT, WITHOUT ROWID;

CREATE TABLE log_adjustments (
    run INTEGER NOT NULL REFERENCES log_runs,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    symbol TEXT NOT NULL,
    trade_id TEXT NOT NULL,
    time INTEGER NOT NULL,
    ratio REAL NOT NULL,
    shares_before INTEGER NOT NULL,
    shares_after INTEGER NOT NULL,
    cash_paise INTEGER NOT NULL,
    PRIMARY KEY (run, date, trade_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_trades (
    run INTEGER NOT NULL REFERENCES log_runs,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    symbol TEXT NOT NULL,
    trade_id TEXT NOT NULL,
    exit_date TEXT NOT NULL,
    side INTEGER NOT NULL,
    quantity INTEGER NOT NULL,
    entry_time INTEGER NOT NULL,
    exit_time INTEGER NOT NULL,
    entry_ref REAL NOT NULL,
    exit_ref REAL NOT NULL,
    entry_price REAL NOT NULL,
    exit_price REAL NOT NULL,
    entry_value_paise INTEGER NOT NULL,
    gross_paise INTEGER NOT NULL,
    spread_paise INTEGER NOT NULL,
    impact_paise INTEGER NOT NULL,
    brokerage_paise INTEGER NOT NULL,
    stt_paise INTEGER NOT NULL,
    exchange_paise INTEGER NOT NULL,
    sebi_paise INTEGER NOT NULL,
    stamp_paise INTEGER NOT NULL,
    gst_paise INTEGER NOT NULL,
    other_paise INTEGER NOT NULL,
    net_paise INTEGER NOT NULL,
    expected_paise INTEGER NOT NULL,
    signal_error_paise INTEGER NOT NULL,
    noise_paise INTEGER NOT NULL,
    delay_paise INTEGER NOT NULL,
    gap_loss_paise INTEGER NOT NULL,
    wall_bps REAL NOT NULL,
    volatility_bps REAL NOT NULL,
    turnover REAL NOT NULL,
    spread_source TEXT NOT NULL,
    exit_reason TEXT NOT NULL,
    barrier_price REAL,
    ambiguous INTEGER NOT NULL,
    late INTEGER NOT NULL,
    best_bps REAL NOT NULL,
    best_time INTEGER NOT NULL,
    worst_bps REAL NOT NULL,
    worst_time INTEGER NOT NULL,
    path TEXT NOT NULL,
    PRIMARY KEY (run, date, book, symbol),
    CHECK (net_paise = gross_paise - spread_paise - impact_paise - brokerage_paise - stt_paise
        - exchange_paise - sebi_paise - stamp_paise - gst_paise - other_paise)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_book_days (
    run INTEGER NOT NULL REFERENCES log_runs,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    version TEXT NOT NULL,
    trades INTEGER NOT NULL,
    entry_value_paise INTEGER NOT NULL,
    gross_paise INTEGER NOT NULL,
    net_paise INTEGER NOT NULL,
    cash_paise INTEGER NOT NULL,
    equity_paise INTEGER NOT NULL,
    open_positions INTEGER NOT NULL,
    peak_exposure_paise INTEGER NOT NULL,
    signal REAL,
    ic REAL,
    top_move_bps REAL,
    marked_paise INTEGER,
    held_paise INTEGER,
    margin_paise INTEGER,
    long_weight REAL,
    short_weight REAL,
    market_bps REAL,
    fan_covered REAL,
    fan_error REAL,
    PRIMARY KEY (run, date, book)
) STRICT, WITHOUT ROWID;

CREATE TABLE log_alarms (
    id INTEGER PRIMARY KEY,
    run INTEGER NOT NULL REFERENCES log_runs,
    date TEXT NOT NULL,
    time INTEGER NOT NULL,
    kind TEXT NOT NULL,
    book TEXT NOT NULL,
    subject TEXT NOT NULL,
    message TEXT NOT NULL,
    detector TEXT,
    direction TEXT,
    since TEXT,
    before REAL,
    after REAL
) STRICT;
CREATE INDEX log_alarms_by_date ON log_alarms (run, date);

-- Worked out from the rows above after each replay and each live close.
CREATE TABLE last_verdicts (
    run INTEGER NOT NULL REFERENCES log_runs,
    book TEXT NOT NULL,
    days INTEGER NOT NULL,
    net_bps REAL,
    low_bps REAL,
    high_bps REAL,
    verdict TEXT NOT NULL,
    evidence TEXT NOT NULL,
    trials INTEGER NOT NULL,
    PRIMARY KEY (run, book)
) STRICT;

-- The live_ tables serve the journal's one live run, and are pruned or rewritten as it goes.

CREATE TABLE live_inputs (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    arrived REAL NOT NULL,
    kind TEXT NOT NULL,
    event BLOB NOT NULL
) STRICT;

CREATE TABLE live_snapshots (
    after_input INTEGER PRIMARY KEY,
    after_date TEXT NOT NULL,
    after_discard INTEGER NOT NULL,
    format INTEGER NOT NULL,
    state BLOB NOT NULL
) STRICT;

CREATE TABLE live_outbox (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL
) STRICT;

CREATE TABLE live_state (name TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT;

CREATE TABLE log_starts (
    run INTEGER NOT NULL REFERENCES log_runs,
    time INTEGER NOT NULL,
    after_input INTEGER NOT NULL,
    code_version TEXT NOT NULL
) STRICT;

CREATE TABLE log_commands (
    run INTEGER NOT NULL REFERENCES log_runs,
    time INTEGER NOT NULL,
    action TEXT NOT NULL,
    book TEXT,
    day TEXT,
    alarm INTEGER
) STRICT;
CREATE INDEX log_commands_by_alarm ON log_commands (alarm);
