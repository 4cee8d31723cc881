"""What a plugin is written with: `@workload`, `@model`, `@optimizer` and `Run`."""
