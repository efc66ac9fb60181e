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
