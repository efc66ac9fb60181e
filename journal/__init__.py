"""The SQLite journal: its schema, its one writer and its readers."""
