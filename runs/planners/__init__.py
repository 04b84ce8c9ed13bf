"""Whatever proposes a run's next step. A planner only proposes."""
