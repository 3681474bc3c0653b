"""The same queries on many daemons, one beside each Dask worker. Needs the extra `dask`."""

from raysphere.dask._cluster import Cluster, ShardError

__all__ = ["Cluster", "ShardError"]
