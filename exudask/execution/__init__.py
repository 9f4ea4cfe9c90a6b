"""The engine on threads or a cluster, isolation, and the dashboard."""
