"""What all models are trained with: the pipeline, splits by day, the fitting loop and seeds."""
