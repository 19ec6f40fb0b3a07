"""What a command, a route, a page or a flow can ask for. Heavy libraries are imported late."""
