# SPDX-License-Identifier: Apache-2.0
"""The options of random pipelines, but for those that a history sets."""

from typing import TypeAlias

from tensorflow.python.data.vectorized_testing.histories.drawing import (
  chain as chain_lib,
)

Chain: TypeAlias = chain_lib.Chain

_REWRITE = "experimental_optimization."
_ENUMS = "tf.data.experimental."

# Under either set, stock reads ahead only where it is told to.
_SEQUENTIAL = (
    [f"{_REWRITE}apply_default_optimizations = False"],
    [
        f"{_REWRITE}{name} = False"
        for name in (
            "inject_prefetch",
            "map_and_batch_fusion",
            "map_parallelization",
        )
    ],
)
# Not `map_and_filter_fusion = True`, under which stock may crash.
_HARMLESS = (
    "autotune.enabled = False",
    "autotune.cpu_budget = 1",
    "autotune.ram_budget = 1000",
    "autotune.initial_parallelism = 3",
    "autotune.min_parallelism = 2",
    f"autotune.autotune_algorithm = {_ENUMS}AutotuneAlgorithm.STAGE_BASED",
    f"autotune.autotune_algorithm = {_ENUMS}AutotuneAlgorithm.MAX_PARALLELISM",
    "dataset_name = 'drawn'",
    "deterministic = True",
    f"experimental_distribute.auto_shard_policy = {_ENUMS}AutoShardPolicy.DATA",
    f"experimental_distribute.auto_shard_policy = {_ENUMS}AutoShardPolicy.OFF",
    "experimental_distribute.num_devices = 2",
    "experimental_service.pinned = True",
    "framework_type = ['TFDS']",
    "threading.max_intra_op_parallelism = 1",
    f"{_REWRITE}filter_fusion = True",
    f"{_REWRITE}inject_prefetch = False",
    f"{_REWRITE}map_and_batch_fusion = False",
    f"{_REWRITE}map_and_filter_fusion = False",
    f"{_REWRITE}map_fusion = True",
    f"{_REWRITE}map_parallelization = False",
    f"{_REWRITE}noop_elimination = False",
    f"{_REWRITE}parallel_batch = True",
    f"{_REWRITE}shuffle_and_repeat_fusion = False",
)
_WARM_START = "experimental_warm_start = True"
_READING_AHEAD = (
    _WARM_START,
    "experimental_slack = True",
    f"{_REWRITE}apply_default_optimizations = False",
    f"{_REWRITE}filter_parallelization = True",
    f"{_REWRITE}seq_interleave_prefetch = True",
)

# Those that only make a plan faster.
PASSES = (
    "defer_dataset_elements",
    "inline_captured_datasets",
    "plan_nested_reads",
    "read_stored_in_blocks",
    "fuse_windows",
    "fuse_stages",
    "fuse_shuffled_slices",
    "fuse_repeated_tensor",
)


def set_options(chain: Chain) -> None:
  """Comes before all stages, which depend on it."""
  chain.sequential = chain.chance(0.45)
  chain.options += chain.pick(*_SEQUENTIAL) * chain.sequential
  special = ("deterministic = False",) if chain.sequential else _READING_AHEAD
  for _ in range(3):
    wanted, option = chain.chance(0.25), chain.pick(*_HARMLESS, *special * 2)
    chain.options += [option] * wanted
  if policy := chain.pick("", "", "", "IGNORE", "IGNORE", "IGNORE", "WARN"):
    value = f"{_ENUMS}ExternalStatePolicy.{policy}"
    chain.options.append(f"experimental_external_state_policy = {value}")
    chain.saves_anyway = True
  chain.fuses = not any(
      option.endswith(("optimizations = False", "batch_fusion = False"))
      for option in chain.options
  )
  chain.threads = chain.pick(1, 3, 8)
  chain.skipped = chain.pick(*[""] * 3 * len(PASSES), *PASSES)
  chain.starts_early = _WARM_START in chain.options
