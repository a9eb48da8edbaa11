"""A two-node Ray cluster on loopback. It prints its address, and kills the second node at the first line of input."""

import sys

from ray.cluster_utils import Cluster

head = {"node_name": "first", "include_dashboard": False, "_system_config": {"health_check_period_ms": 1000}}
cluster = Cluster(initialize_head=True, head_node_args=head)
second = cluster.add_node(node_name="second")
try:
    print(cluster.address, flush=True)
    if sys.stdin.readline():
        cluster.remove_node(second, allow_graceful=False)
        sys.stdin.read()
finally:
    cluster.shutdown()
