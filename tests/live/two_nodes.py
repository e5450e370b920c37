"""Runs a Ray head and one worker node, deploys the Serve config named on the command line, and prints the address.

For each line on its input it kills the worker node and starts another, as Kubernetes would.
"""

import sys
from pathlib import Path

import ray
import yaml
from ray import serve
from ray.cluster_utils import Cluster
from ray.serve.context import _get_global_client
from ray.serve.schema import ServeDeploySchema

config = ServeDeploySchema.model_validate(yaml.safe_load(Path(sys.argv[1]).read_text()))
small = {"object_store_memory": 100_000_000}
cluster = Cluster(True, head_node_args={"num_cpus": 0, "include_dashboard": False, **small})
node = cluster.add_node(num_cpus=8, **small)
ray.init(cluster.address, log_to_driver=False)
serve.start(proxy_location="HeadOnly", http_options={"host": "127.0.0.1", "port": int(sys.argv[2])})
_get_global_client().deploy_apps(config)
print(cluster.address, flush=True)
for _ in sys.stdin:
    cluster.remove_node(node, allow_graceful=False)
    node = cluster.add_node(num_cpus=8, **small)
ray.shutdown()
cluster.shutdown()
