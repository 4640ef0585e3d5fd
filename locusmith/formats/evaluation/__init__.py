"""Labels and external scores used to train and evaluate models."""
