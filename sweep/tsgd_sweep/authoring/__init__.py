"""What a plugin is written with: `@workload`, `@model` and `Run`."""
