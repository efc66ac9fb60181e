"""What a record shows: the verdict, trials, metrics and comparisons. The one home of statistics."""
