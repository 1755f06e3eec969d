# SPDX-License-Identifier: Apache-2.0
"""The statements that the functions of random pipelines are made of.

An element is a dict that always holds an int64 scalar `n`. Each key is a
variable of its own type, and `k` stands for an integer from 2 to 9:

  s  a string scalar          v  an int64 vector of 3
  w  a vector of strings      u  an int64 vector whose length may vary
  e  a serialized Example     f  a float32 vector of 5
  r  a ragged tensor          g  a float32 vector whose length may vary
  p  a sparse vector          i  an image of bytes, and x one of floats

Other names are those of `vocabulary/`.
"""

import ast
from typing import NamedTuple

KEYS = frozenset("nswerpvufgix")


class Step(NamedTuple):
  """An assignment to a key, or to `keep` for a predicate."""

  source: str
  writes: str
  reads: tuple[str, ...]


def _steps(weight: float, table: str) -> dict[Step, float]:
  steps = {}
  for statement in ast.parse(table).body:
    assert isinstance(statement, ast.Assign)
    names = {getattr(node, "id", "") for node in ast.walk(statement.value)}
    source = str(ast.get_source_segment(table, statement))
    step = Step(source, source.split()[0], tuple(sorted(names & KEYS)))
    steps[step] = weight
  return steps


# These read only `n` and never fail, so they also make what other steps need.
MAKERS = _steps(
    0.7,
    """
n = n + 1
n = (n * k + 3) % 1009
s = tf.as_string(n)
s = odd_texts(n)
s = odd_texts(n * k)
s = tf.strings.substr("long text " * 300, 0, tf.where(n > 9 * k, 2900, 4))
w = odd_texts(tf.range(n % k) + n)
w = tf.as_string(tf.range(n % 4) * k)
e = examples(n)
e = examples(n % 5)
v = tf.stack([n, n % k, -n])
v = tf.constant([k, 0, 1], tf.int64)
v = tf.one_hot(n % 4, 3, dtype=tf.int64)
u = tf.range(n % k)
u = tf.fill([3 + (n % 37) // 36], n)
u = tf.range(tf.where(n > 9 * k, 500 + n % 2, n % 2))
f = tf.cast(n % 17, tf.float32) * [0.1, -0.3, 0.7, 0.0, 1.3]
f = tf.gather(weights(), n % 40)
f = tf.random.stateless_uniform([5], tf.stack([n, k]))
f = odd_floats(n + tf.range(5, dtype=tf.int64) * k)
g = tf.reshape(weights(), [-1])[n % 40 : 5 * k]
g = odd_floats(tf.range(n % 19) + n)
g = tf.random.stateless_normal([n % 21], tf.stack([n, k]))
r = tf.ragged.range(tf.stack([n % k, n % 2]))
p = tf.sparse.from_dense(tf.range(n % k) % 3)
i = pictures(n)
i = pictures(n)[n % 3 :, n % k // 2 :]
x = tf.cast(pictures(n), tf.float32) / 255.0
x = tf.cast(pictures(n)[n % 4 :], tf.float32) * 0.01
x = tf.reshape(odd_floats(tf.range(48, dtype=tf.int64) + n), [4, 4, 3])
""",
)

_NUMBERS = """
n = tf.reduce_sum(v)
n = v[n % 3]
n = n + tf.argmax(v * 3 + [0, 1, 2])
n = n + tf.size(u, tf.int64)
n = n + tf.reduce_sum(u) - tf.reduce_prod(u[:4])
n = tf.bitwise.bitwise_xor(tf.bitwise.left_shift(n % 99, k), n) // -k
n = tf.clip_by_value(tf.abs(n - 50), k, 40) * tf.sign(n - k)
n = tf.maximum(tf.reduce_max(u), n % k)
n = n + tf.reduce_sum(r)
n = n + tf.reduce_sum(p.values)
n = n + tf.math.count_nonzero(f > 0.1 * k)
n = tf.cast(f[0] * 1e3, tf.int64)
n = n + tf.reduce_sum(tf.cast(i, tf.int64))
n = n + tf.reduce_max(tf.range(tf.where(n > 9 * k, 40_000 + n % 2, n % 2 + 1)))
v = tf.cumsum(v[::-1]) % 101
v = tf.concat([v[1:], v[:1]], 0)
v = tf.gather(v, v % 3)
v = tf.roll(v, n % k, 0)
v = tf.ensure_shape(tf.pad(u[:3], [[0, 3 - tf.size(u[:3])]], "CONSTANT", k), 3)
u = tf.unique(v % k).y
u = tf.cast(tf.argsort(g), tf.int64)
u = tf.math.top_k(u, tf.minimum(k, tf.size(u))).values
u = tf.cumsum(u, exclusive=k % 2 == 0, reverse=k > 5)
u = tf.math.unsorted_segment_sum(u, u % k - 1, k)
u = tf.repeat(v, v % 3)
u = tf.pad(u[::-k], [[n % 2, 1]])
u = tf.boolean_mask(v, v % 2 == 0)
u = tf.concat([u, u + k], 0)[:8]
u = tf.tile(u[-2:], [n % 3])
u = tf.where(u % k > 1)[:, 0]
u = tf.math.bincount(tf.cast(u % k, tf.int32), dtype=tf.int64)
u = tf.reshape(tf.transpose(tf.stack([u, -u])), [-1])
u = tf.cast(tf.raw_ops.Bucketize(input=g, boundaries=[-0.5, 0.0, k]), tf.int64)
u = tf.sparse.to_dense(p)
u = r.row_lengths()
u = tf.reshape(r.to_tensor(k), [-1])
r = tf.ragged.range(v % k)
r = r + k
r = tf.gather(r, v % 2)
u = tf.sparse.cross_hashed([v[None], u[None, :9]], 99).values
p = tf.sparse.from_dense(u % k)
"""

_FLOATS = """
f = tf.sigmoid(f * 0.9)
f = tf.math.log(tf.abs(f) + 1.0)
f = f - tf.reduce_mean(f)
f = (f + 0.1 + tf.cast(v[0], tf.float32)) * 0.3 * (1 / k)
f = tf.linalg.matvec(weights()[:5], f) / 3.0
f = tf.maximum(f, 0.0) - tf.minimum(-f, f[::-1])
f = tf.exp(-tf.square(f) / k)
f = tf.sin(f * k) + tf.tanh(f)
f = tf.pow(tf.abs(f), 1 / k) * tf.math.erf(f)
f = tf.nn.softmax(f)
f = tf.math.log1p(f) * tf.math.rsqrt(f)
f = f + tf.reduce_sum(g)
f = f * 1e-38 / k
f = tf.math.divide_no_nan(f, f[::-1]) - f % 0.3
f = tf.where(tf.math.is_finite(f), tf.round(f * k), -0.0)
f = tf.cast(tf.cast(f, tf.float16) * k, tf.float32)
f = tf.cast(tf.sqrt(tf.cast(f, tf.float64) + 1e-310), tf.float32)
f = tf.clip_by_value(f, -0.0, 0.1 * k) * tf.reduce_max(g)
g = tf.sigmoid(tf.cast(u % 23, tf.float32) / k)
g = tf.exp(g / k)
g = tf.cumsum(g)
g = tf.cast(tf.cast(g, tf.bfloat16), tf.float32)
g = tf.math.log(tf.abs(g) + 1.0)
g = tf.nn.relu(g) - tf.nn.leaky_relu(-g) * tf.floor(g)
g = tf.math.softplus(g) * tf.math.atan2(g, 0.1 * k)
g = (1.5 - g * 0.3) / f[0]
g = tf.concat([g, f], 0)[n % k :]
g = tf.random.stateless_truncated_normal(tf.shape(g), tf.stack([n, k])) + g
"""

_TEXT = r"""
n = tf.strings.to_hash_bucket_fast(s, 50 * k)
n = n + tf.cast(tf.strings.length(s, unit="UTF8_CHAR"), tf.int64)
n = n + table().lookup(s)
s = tf.where(is_bad(n, k), s + "x", s)
s = tf.strings.regex_replace(s, "[k-9]", r"<\0>")
s = tf.strings.regex_replace(tf.strings.lower(s), "[[:punct:]]", "")
s = tf.strings.substr(s, 0, k)
s = tf.strings.upper(tf.strings.strip(s + "a "), "utf-8")
s = tf.strings.reduce_join(w, separator=" ")
s = tf.as_string(f[1], precision=k)
s = tf.io.encode_base64(s)
s = tf.strings.unicode_transcode(s, "UTF-8", "UTF-16-BE")
s = tf.strings.unicode_transcode(s, "UTF-16", "UTF-8")
s = tf.strings.unicode_encode(tf.cast(u[:9] * 999, tf.int32), "UTF-8")
w = tf.strings.split(s)
w = tf.strings.split(s, ",", k % 3)
w = tf.strings.bytes_split(s)[:20]
w = tf.strings.ngrams(w[:9], [1, 2], pad_values=("<", ">"))
w = tf.strings.lower(w, "utf-8") + s
w = tf.strings.regex_replace(w, r"\s+|[^a-z]", "_")
w = tf.pad(w[:k], [[1, n % 2]], constant_values="pad")
u = table().lookup(w)
u = tf.strings.to_hash_bucket_strong(w, 99, [k, 1])
u = tf.cast(tf.io.decode_raw(s, tf.uint8)[:40], tf.int64)
u = tf.cast(tf.strings.unicode_decode(s, "UTF-8")[:40], tf.int64)
r = tf.strings.to_hash_bucket_fast(tf.strings.split(w[:9]), 100)
"""

_PARSING = """
n = n + parsed(e, id=tf.io.FixedLenFeature([], tf.int64, k))["id"]
s = parsed(e, text=tf.io.FixedLenFeature([], tf.string, "none"))["text"]
f = parsed(e, five=tf.io.FixedLenFeature([5], tf.float32))["five"]
p = parsed(e, ids=tf.io.VarLenFeature(tf.int64))["ids"]
w = tf.sparse.to_dense(parsed(e, words=tf.io.VarLenFeature(tf.string))["words"])
u = parsed(e, ids=tf.io.RaggedFeature(tf.int64))["ids"]
u = parsed(e, ids=tf.io.FixedLenSequenceFeature([], tf.int64, True))["ids"]
g = parsed_list(n, "reals", tf.io.FixedLenSequenceFeature([], tf.float32))
w = parsed_list(n, "words", tf.io.VarLenFeature(tf.string)).values
r = parsed_list(n, "ids", tf.io.RaggedFeature(tf.int64))
v = tf.stack(tf.io.decode_csv(s + ",,7", [tf.constant(k, tf.int64)] * 3))
s = tf.io.decode_csv(s + ",1.5", ["none", 0.0])[0]
g = tf.io.decode_raw(tf.strings.substr(s + "1234567", 0, 8), tf.float32)
u = tf.reshape(tf.io.parse_tensor(tf.io.serialize_tensor(u), tf.int64), [-1])
"""

_IMAGES = """
i = tf.image.flip_left_right(i)
i = tf.reverse(tf.transpose(i, [1, 0, 2]), [n % 2])
i = tf.slice(tf.pad(i, [[3, 3], [2, 3], [0, 0]]), [n % 3, n % 2, 0], [4, 4, 3])
i = tf.image.resize(i, [k, 5], "nearest")
i = tf.cast(tf.clip_by_value(x * 255.0, 0.0, 255.0), tf.uint8)
i = tf.io.decode_png(tf.io.encode_png(i), 3)
x = tf.image.resize(i, [k, 11])
x = tf.image.resize(x, tf.cast([1 + n % k, 3], tf.int32))
x = (tf.cast(i, tf.float32) / 255.0 - [0.48, 0.45, 0.4]) / [0.22, 0.23, 0.25]
x = tf.image.adjust_brightness(x, f[0])
x = tf.image.adjust_contrast(x, tf.cast(n % k, tf.float32) / 3.0)
x = tf.image.adjust_saturation(x, 0.3 * k)
x = tf.image.adjust_hue(x, tf.cast(n % k, tf.float32) / 9.0)
x = tf.image.stateless_random_flip_up_down(x, tf.stack([n, k]))
x = tf.image.per_image_standardization(x)
x = tf.image.resize(i, [k, 9], ["area", "bicubic", "lanczos3"][k % 3], k > 5)
x = tf.image.resize(x, [60, 70], antialias=k > 5)[k:-k, ::-2] * 0.5 - f[0]
x = tf.where(n % 2 == 0, x[:, ::-1], tf.clip_by_value(x * k, 0.0, 1.0))
x = tf.image.crop_and_resize(x[None], [[0.1, -0.1, 0.9, k / 9]], [0], [5, k])[0]
x = tf.image.hsv_to_rgb(tf.image.rgb_to_hsv(x))
x = tf.image.grayscale_to_rgb(tf.image.rgb_to_grayscale(x))
x = warped(x, n, k)
i = warped(i, n, k)
g = tf.abs(tf.signal.stft(tf.tile(f, [30]), 16, k))[:, 1]
"""

_CONTROL_FLOW = """
n = tf.cond(n % k == 0, lambda: n + 1, lambda: n * 3)
n = tf.cond(n % k == 0, lambda: n, lambda: 1000 // (n % k))
n = switched(n, k)
u = grown_in_a_loop(n, k)
u = tf.map_fn(lambda each: each * k + n, u[:30])
u = tf.map_fn(lambda each: asserted(each, k), u[:30], parallel_iterations=1)
u = tf.scan(lambda total, each: total * k + each, u[:9], n)
w = tf.map_fn(lambda each: tf.strings.upper(each) + s, w[:9])
n = tf.while_loop(lambda m: m > k, lambda m: [m // 3], [n % 999])[0]
v = tf.function(lambda row: tf.sort(row) + asserted(n, k + 6))(v)
f = tf.cond(n % 2 == 0, lambda: tf.function(tf.math.expm1)(f / k), lambda: f)
w = tf.cond(n % k > 0, lambda: w[1:], lambda: tf.stack([s, s]))
n = rows_of(u).map(lambda each: asserted(each, k)).reduce(n, tf.add)
u = rows_of(u).filter(lambda each: each % k > 0).batch(999).get_single_element()
"""

_FAILING = """
n = asserted(n, k)
n = n + 99 // tf.cast(~is_bad(n, k), tf.int64)
n = n + 99 // tf.cast(n != 4 * k, tf.int64)
n = n + tf.gather(tf.range(9 * k, dtype=tf.int64), n % (9 * k + 1))
n = tf.strings.to_number(s, tf.int64)
n = u[n % 2]
f = tf.debugging.check_numerics(1 / f[::-1], "f")
f = f * tf.strings.to_number(s)
u = tf.cast(tf.strings.unicode_decode(s, "UTF-8", "strict")[:40], tf.int64)
"""

MAPS = {
    **MAKERS,
    **_steps(1.0, _NUMBERS + _FLOATS + _TEXT + _IMAGES),
    **_steps(0.8, _PARSING + _CONTROL_FLOW),
    **_steps(2.8, _FAILING),
}

_DRAWING_LOOPS = """
u = tf.map_fn(lambda each: each + dice(k), u[:9], parallel_iterations=1)
u = tf.scan(lambda total, _: total + dice(k), v, n, parallel_iterations=1)
"""

# Stock's threads decide which error comes if two of these fail on one row, and
# how far a loop gets before an error beside it stops it.
FALLIBLE = frozenset(
    _steps(1.0, _PARSING + _CONTROL_FLOW + _FAILING + _DRAWING_LOOPS)
)

DRAWING_MAPS = _steps(
    1.0,
    _DRAWING_LOOPS
    + """
n = n + dice(k)
n = tf.cond(n % 3 > 0, lambda: dice(k), lambda: n)
n = n + asserted(dice(k), k)
n = tf.reduce_sum(dice(k, [asserted(n, k) % 4]))
n = tf.random.categorical([[0.0, 1.0]], 1, seed=k)[0, 0]
u = tf.random.categorical(tf.stack([f] * (1 + k % 2)), k, seed=k)[-1]
f = tf.random.uniform([5], seed=k)
f = f + tf.random.normal([5], seed=k)
g = tf.random.truncated_normal([n % 11], seed=k)
v = tf.random.shuffle(v, seed=k)
u = dice(k, [n % k])
i = tf.image.random_flip_left_right(i, seed=k)
x = tf.image.random_contrast(x, 0.5, 1.5, seed=k)
x = tf.image.random_crop(tf.pad(x, [[2, 2], [2, 2], [0, 0]]), [4, 4, 3], k)
""",
)

PREDICATES = _steps(
    1.0,
    """
keep = n % k != 0
keep = n % (3 * k) == 1
keep = ~is_bad(n, k)
keep = n > 10 * k
keep = n < 100 * k
keep = tf.constant(k > 2)
keep = asserted(n, k) % 2 == 0
keep = tf.strings.regex_full_match(s, "[0-9]+")
keep = tf.reduce_any(v % 2 == 1)
keep = tf.size(u) > 0
keep = tf.size(w) < k
keep = tf.exp(f[0]) < 0.5 * k
""",
)

DRAWING_PREDICATES = _steps(1.0, "keep = dice(k) > 3 * k")
