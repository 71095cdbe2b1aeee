"""What every layer uses: errors, options, registries, safe writes and resource limits."""
