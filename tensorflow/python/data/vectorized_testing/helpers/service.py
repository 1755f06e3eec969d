# SPDX-License-Identifier: Apache-2.0
"""Starts servers of the tf.data service, which live as long as the process."""

from collections.abc import Sequence
from typing import Any

import tensorflow as tf

_SERVERS: list[Any] = []


def start_dispatcher(worker_ports: Sequence[int] = ()) -> str:
  """Returns its address. Sharding by file needs to know the workers."""
  config = tf.data.experimental.service.DispatcherConfig(
      worker_addresses=[f"localhost:{port}" for port in worker_ports]
  )
  _SERVERS.append(tf.data.experimental.service.DispatchServer(config))
  return _SERVERS[-1].target.removeprefix("grpc://")


def start_worker(dispatcher: str, port: int = 0) -> None:
  config = tf.data.experimental.service.WorkerConfig(
      dispatcher, port=port, heartbeat_interval_ms=100
  )
  _SERVERS.append(tf.data.experimental.service.WorkerServer(config))
