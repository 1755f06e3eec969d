# SPDX-License-Identifier: Apache-2.0
"""The features, in the order of their commits."""

from vec_build.upstream.plan import Feature

_OPS = "core/ops/vectorized"
_KERNELS = "core/kernels/vectorized"
_PFOR = "python/ops/parallel_for"

# These compare two wheels, or need our own build.
NOT_EXPORTED = (
    "python/data/vectorized_testing/benchmarks/*",
    f"{_KERNELS}/fuzzing/*",
)

FEATURES = (
    Feature(
        "batched_tensors",
        """
        Parse and serialize batches of tensors

        tf.io.parse_tensor takes one string at a time, so a pipeline pays for a
        function call for each record. Let it take strings of any rank, and
        read their wire format in place. element_shape gives the result a
        static shape, and ragged=True lets the first dimension vary.
        tf.io.serialize_tensor gains batch_dims, the inverse. Scalars behave as
        before.
        """,
        notes={
            "tf.io": (
                "`parse_tensor` takes strings of any rank, and gains"
                " `element_shape` and `ragged`.",
                "`serialize_tensor` gains `batch_dims`, to serialize each row"
                " of a batch.",
            ),
        },
        files=(
            f"{_OPS}/batched_tensor_ops.cc",
            f"{_KERNELS}/tensor_proto/*",
            "python/ops/batched_io/*",
        ),
        patches=("*serialize_tensor*", "*parse_tensor*", "*dispatch-target*"),
        hidden_ops=("ParseTensor",),
    ),
    Feature(
        "row_datasets",
        """
        Filter the rows of a batch, and pad in Dataset.rebatch

        A predicate that returns a vector now selects rows of every component,
        with one call for each batch. Such a predicate was an error before.

        rebatch gains batch_mode, padding_values and with_mask, so that every
        batch has one static size and no row is lost. Sizes that crashed or
        hung its kernel are now errors.

        padded_batch takes ragged components, which it refused, and makes them
        dense.
        """,
        notes={
            "tf.data": (
                "`Dataset.filter` selects the rows of a batch if its"
                " predicate returns a vector.",
                "`Dataset.rebatch` gains `batch_mode`, `padding_values` and"
                " `with_mask`. It raises an error for sizes that are negative"
                " or all zero.",
                "`Dataset.padded_batch` takes ragged components.",
            ),
        },
        files=(
            f"{_OPS}/row_dataset_ops.cc",
            f"{_KERNELS}/rows/*",
            "python/data/row_ops/*",
        ),
        patches=("*dataset-filter*", "*rebatch*", "*padded_batch*"),
    ),
    Feature(
        "fast_reading",
        """
        Read TFRecord files and parse Examples faster

        Add kernels for TFRecordDataset and the ParseExample ops that take the
        common case, with the processor's CRC and vector instructions chosen at
        run time. They hand any other input to the existing code, so results
        and error types stay the same. TF_DATA_FAST_KERNELS=0 turns them off.
        """,
        notes={
            "tf.data": (
                "`TFRecordDataset` and the parsing of `tf.train.Example` are"
                " faster. `TF_DATA_FAST_KERNELS=0` selects the earlier"
                " kernels.",
            ),
        },
        files=(
            f"{_KERNELS}/example/*",
            f"{_KERNELS}/tfrecord/*",
            "python/data/vectorized_testing/integration/fast_kernels_test.py",
            "python/data/vectorized_testing/integration/reader_costs_test.py",
        ),
    ),
    Feature(
        "writing_examples",
        """
        Add tf.io.serialize_example

        Building a tf.train.Example in Python costs several calls for each
        feature of each row. Add the inverse of parse_example, which writes the
        wire format straight from dense, ragged and sparse tensors, and let
        TFRecordWriter take its result.
        """,
        notes={
            "tf.io": (
                "Adds `serialize_example` and `serialize_single_example`, which"
                " make `tf.train.Example`s of tensors.",
                "`TFRecordWriter.write_many` writes a vector of records.",
            ),
        },
        files=(
            f"{_OPS}/example_writer_ops.cc",
            f"{_KERNELS}/example_writer/*",
            "python/ops/example_writer/*",
        ),
        patches=("*write_many*",),
    ),
    Feature(
        "indexed_records",
        """
        Give TFRecordDataset a length and random access through indexes

        A TFRecord file can be read only from its start, so skip, shard and a
        shuffle of everything read all of it. Let the dataset take the indexes
        that NVIDIA DALI uses, and let TensorFlow write them. An index that
        does not fit its file is an error that names both.
        """,
        notes={
            "tf.data": (
                "`TFRecordDataset` gains `index_files`, with which it has a"
                " length and random access, and `skip` and `shard` seek.",
            ),
            "tf.io": (
                "Adds `index_tfrecord`. `TFRecordWriter` gains `index_path`.",
            ),
        },
        files=(
            f"{_OPS}/indexed_record_ops.cc",
            f"{_KERNELS}/tfrecord/indexed/*",
            "python/data/indexed_records/*",
            "python/lib/io/index_writer.py",
        ),
        patches=("*-an-index-along*", "*-take-indexes*"),
        requires=("writing_examples",),
    ),
    Feature(
        "vectorized_map",
        """
        Convert the body of tf.vectorized_map as a whole

        Converting one op at a time fails when an intermediate value has
        another shape in each row, and drops side effects that no output needs.
        Put each stretch that has no converter in one loop, and convert side
        effects, branches, loops, optionals and custom gradients.
        Optionals keep their handle data through control flow and its
        gradients, which their conversion relies on.
        """,
        notes={
            "tf.vectorized_map": (
                "Converts optionals, side effects and custom gradients, and"
                " intermediate values whose shape differs between rows.",
            ),
        },
        files=(
            f"{_OPS}/map_rows_ops.cc",
            f"{_KERNELS}/map_rows/*",
            "python/framework/replaced_ops*",
            "python/ops/optional_*",
            f"{_PFOR}/*",
            f"{_PFOR}/converters/control_flow/*",
        ),
        patches=(
            "*optional*",
            "*-of-a-cond-*",
            "*-of-a-cond.patch",
            "*replaced-ops*",
            "*loop-body*",
            "*vectorized_map*",
        ),
    ),
    Feature(
        "converters",
        """
        Add converters to pfor, and mend those that gave wrong results

        Input pipelines are mostly string, parsing, image, lookup and random
        ops, which had to fall back to a loop. Their converters live in one
        file for each family of ops. One table of cases compares every
        converter with a stacked loop, and the faults that it found in existing
        converters are fixed.
        """,
        notes={
            "tf.vectorized_map": (
                "Converts string, parsing, image, lookup and stateless random"
                " ops without a loop.",
                "Fixes converters that mishandled negative axes, attributes"
                " or empty batches.",
            ),
        },
        files=(
            f"{_PFOR}/converters/*",
            f"{_PFOR}/conversion/random_programs_test.py",
            f"{_PFOR}/testing/sweep.py",
        ),
        patches=("*pfor*",),
    ),
    Feature(
        "eager_next",
        """
        Make next() on an eager iterator cheaper

        Once a pipeline's functions run on blocks, most of the time of a Python
        loop over it goes to dispatching IteratorGetNext, and to the Python
        around that. Do that work once for each iterator, and not for each
        element. Do the same for the checks that from_generator makes.
        """,
        notes={
            "tf.data": (
                "`next()` on an eager iterator, and each element of"
                " `Dataset.from_generator`, cost less.",
            ),
        },
        files=(
            f"{_KERNELS}/eager_next/*",
            "python/data/iteration/*",
        ),
        patches=("*eager-iterator*", "*generator-s-plain*", "*np_asarray*"),
    ),
    Feature(
        "vectorize",
        """
        Add tf.data.experimental.vectorize

        Run a pipeline that was written for one element on blocks of rows, on
        several threads. Its functions' ops run by a rule for whole columns, or
        else their kernels are called directly for each row, so bits, order,
        errors and effects stay the same. TF_DATA_VECTORIZE=1 applies it to
        every pipeline of a process.
        """,
        notes={
            "tf.data": (
                "Adds `tf.data.experimental.vectorize`, which runs a pipeline"
                " on blocks of rows with the same results."
                " `TF_DATA_VECTORIZE=1` applies it to every pipeline.",
                "Adds `tf.data.experimental.explain_vectorization`, which"
                " reports on each stage of a pipeline, and with `measure` on"
                " where the time goes. `TF_DATA_VECTORIZE_REPORT=1` prints that"
                " for every pipeline at exit.",
            ),
        },
        files=(
            f"{_OPS}/vectorized_dataset_ops.cc",
            f"{_KERNELS}/common/column_test.cc",
            f"{_KERNELS}/engine/*",
            f"{_KERNELS}/png/*",
            f"{_KERNELS}/text/*",
            "python/data/vectorizer/*",
        ),
        patches=("*vectorize*", "remember-which-call-*", "*short-stack-trace*"),
        requires=("batched_tensors",),
    ),
    Feature(
        "integration_tests",
        """
        Test vectorized input pipelines in whole jobs

        Cover the features together: under tf.distribute and the tf.data
        service, in training, and on stored datasets, checkpoints and models.
        """,
        notes={
            "tf.data": (
                "Vectorized pipelines are tested under `tf.distribute` and"
                " the tf.data service, and with stored checkpoints and models.",
            ),
        },
        files=("python/data/vectorized_testing/integration/*",),
        requires=("row_datasets", "fast_reading", "vectorize"),
    ),
)
