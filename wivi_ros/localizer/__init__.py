"""The node behind `lrf_wivi_node` and `jvwl_node`."""
