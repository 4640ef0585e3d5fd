"""The planner of each stage, and the pipeline that executes and publishes their plans."""
