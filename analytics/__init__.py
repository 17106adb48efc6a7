"""The event log, labels, dashboards and tuning. No other app imports this one."""
