"""Gene models, sequences, chains, variant consequences, enhancer links and TWAS weights."""
