-- Rows of format 1 keep NULL in these. format_1.py estimates them as the rows are read.
ALTER TABLE log_book_days ADD COLUMN paid_paise INTEGER;
ALTER TABLE log_book_days ADD COLUMN risk_paise INTEGER;
ALTER TABLE log_book_days ADD COLUMN excess_paise INTEGER;
ALTER TABLE log_book_days ADD COLUMN excess_risk_paise INTEGER;
ALTER TABLE log_book_days ADD COLUMN mean_score REAL;
ALTER TABLE log_book_days ADD COLUMN stale_open INTEGER;

ALTER TABLE last_verdicts ADD COLUMN net REAL;
ALTER TABLE last_verdicts ADD COLUMN excess_bps REAL;

-- A row for each run that was begun or repeated. The last is the run that the views show.
CREATE TABLE log_run_order (run INTEGER NOT NULL REFERENCES log_runs) STRICT;
INSERT INTO log_run_order SELECT id FROM log_runs ORDER BY id;

-- A book may decide many times a day, and trade a name more than once.
ALTER TABLE log_decisions RENAME TO old_decisions;
CREATE TABLE log_decisions (
    run INTEGER NOT NULL REFERENCES log_runs,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    decision INTEGER NOT NULL,
    version TEXT NOT NULL,
    due INTEGER NOT NULL,
    fired_at REAL NOT NULL,
    status TEXT NOT NULL,
    cause TEXT,
    PRIMARY KEY (run, date, book, decision)
) STRICT, WITHOUT ROWID;
INSERT INTO log_decisions
SELECT run, date, book, 1, version, due, fired_at, status, cause FROM old_decisions;
DROP TABLE old_decisions;

ALTER TABLE log_ranked RENAME TO old_ranked;
CREATE TABLE log_ranked (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    decision INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    score REAL NOT NULL,
    rank INTEGER NOT NULL,
    wall_bps REAL NOT NULL,
    last_price REAL NOT NULL,
    side INTEGER NOT NULL,
    action TEXT NOT NULL,
    columns TEXT,
    PRIMARY KEY (run, date, book, decision, rank)
) STRICT, WITHOUT ROWID;

-- Names that were not picked are kept in bulk, as JSON, 64 ranks to a part.
CREATE TABLE log_outranked (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    decision INTEGER NOT NULL,
    part INTEGER NOT NULL,
    names TEXT NOT NULL,
    UNIQUE (run, date, book, decision, part)
) STRICT;
CREATE TABLE log_outranked_moves (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    decision INTEGER NOT NULL,
    part INTEGER NOT NULL,
    moves_bps TEXT NOT NULL,
    UNIQUE (run, date, book, decision, part)
) STRICT;

-- Days that have closed keep a row for every name. An open day's moves will come in bulk.
CREATE TEMP VIEW open_days AS
SELECT run, date FROM log_decisions EXCEPT SELECT run, date FROM log_market_days;
INSERT INTO log_ranked
SELECT run, date, book, 1, symbol, score, rank, wall_bps, last_price, side, action, columns
FROM old_ranked WHERE side != 0 OR (run, date) NOT IN open_days;
INSERT INTO log_outranked
SELECT run, date, book, 1, (rank - 1) / 64, json_group_array(json_array(
    symbol, json(printf('%!.17g', score)), rank, json(printf('%!.17g', wall_bps)),
    json(printf('%!.17g', last_price)), columns))
FROM (SELECT * FROM old_ranked WHERE side = 0 AND (run, date) IN open_days ORDER BY rank)
GROUP BY run, date, book, (rank - 1) / 64;
DROP VIEW open_days;
DROP TABLE old_ranked;

ALTER TABLE log_unranked RENAME TO old_unranked;
CREATE TABLE log_unranked (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    decision INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    reason TEXT NOT NULL,
    PRIMARY KEY (run, date, book, decision, symbol)
) STRICT, WITHOUT ROWID;
INSERT INTO log_unranked SELECT run, date, book, 1, symbol, reason FROM old_unranked;
DROP TABLE old_unranked;

ALTER TABLE log_outcomes RENAME TO old_outcomes;
CREATE TABLE log_outcomes (
    run INTEGER NOT NULL,
    date TEXT NOT NULL,
    book TEXT NOT NULL,
    decision INTEGER NOT NULL,
    symbol TEXT NOT NULL,
    move_bps REAL NOT NULL,
    PRIMARY KEY (run, date, book, decision, symbol)
) STRICT, WITHOUT ROWID;
INSERT INTO log_outcomes SELECT run, date, book, 1, symbol, move_bps FROM old_outcomes;
DROP TABLE old_outcomes;

-- `time` is when an order takes effect. `sent_at` is when it really left, where that is known.
ALTER TABLE log_orders ADD COLUMN sent_at REAL;
ALTER TABLE log_orders ADD COLUMN kind TEXT NOT NULL DEFAULT 'market';
UPDATE log_orders SET kind = 'stop' WHERE barrier_price IS NOT NULL AND reason != 'target';
UPDATE log_orders SET kind = 'limit' WHERE limit_price IS NOT NULL;

ALTER TABLE log_trades RENAME TO old_trades;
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
    PRIMARY KEY (run, date, book, symbol, trade_id),
    CHECK (net_paise = gross_paise - spread_paise - impact_paise - brokerage_paise - stt_paise
        - exchange_paise - sebi_paise - stamp_paise - gst_paise - other_paise)
) STRICT, WITHOUT ROWID;
INSERT INTO log_trades SELECT * FROM old_trades;
DROP TABLE old_trades;
ALTER TABLE log_trades ADD COLUMN dividends_paise INTEGER NOT NULL DEFAULT 0;

ALTER TABLE log_adjustments RENAME TO old_adjustments;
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
    cause TEXT NOT NULL
) STRICT;
CREATE INDEX log_adjustments_by_date ON log_adjustments (run, date);
INSERT INTO log_adjustments SELECT *, 'split' FROM old_adjustments;
DROP TABLE old_adjustments;
