"""Fine-mapping by collapsed Gibbs sampling over causal configurations. `fit.gibbs` runs it."""
