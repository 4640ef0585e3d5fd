"""Analysis stages: functions from tables to tables, built on `locusmith.methods`."""
