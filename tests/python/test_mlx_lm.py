"""The kernels of the installed mlx-lm, each against that package's own fallback."""

import importlib
import importlib.util

import numpy as np
import pytest

import ingot

mx = pytest.importorskip("mlx.core")
if importlib.util.find_spec("mlx_lm") is None:
    pytest.skip("mlx-lm is not installed", allow_module_level=True)

TOLERANCES = {mx.float32: 2e-4, mx.bfloat16: 0.06}
each_dtype = pytest.mark.parametrize("dtype", TOLERANCES, ids=["float32", "bfloat16"])


def load(name):
    with ingot.mlx.install(claim_metal=True):
        return importlib.import_module(f"mlx_lm.{name}")


def normal(*shape, dtype=mx.float32, scale=1):
    return (scale * mx.random.normal(shape)).astype(dtype)


def assert_close(results, references, dtype):
    def as_list(arrays):
        return [
            np.array(a.astype(mx.float32))
            for a in ([arrays] if isinstance(arrays, mx.array) else arrays)
        ]

    for result, reference in zip(as_list(results), as_list(references), strict=True):
        assert result.shape == reference.shape
        np.testing.assert_allclose(result, reference, atol=TOLERANCES[dtype] * abs(reference).max())


@pytest.fixture
def launches(monkeypatch):
    """The kernels that Ingot has been asked to run."""
    mx.random.seed(0)
    called, call = [], ingot.MetalKernel.__call__
    monkeypatch.setattr(
        ingot.MetalKernel,
        "__call__",
        lambda self, **options: called.append(self) or call(self, **options),
    )
    return called


@pytest.fixture
def through_ingot(ingot_device, launches):
    def run(action):
        launches.clear()
        with ingot.mlx.install(claim_metal=True, device=ingot_device):
            result = action()
        assert launches
        return result

    return run


@pytest.fixture
def compare(through_ingot, launches):
    """Runs the package's code on each side of its own guard."""

    def run(action, dtype):
        results = through_ingot(action)
        launches.clear()
        with ingot.mlx.install():
            assert_close(results, action(), dtype)
        assert not launches

    return run


@each_dtype
@pytest.mark.parametrize(
    ("width", "is_vector", "is_masked"),
    [
        (64, False, False),
        (64, False, True),
        (32, True, False),
        (32, True, True),
        (128, False, False),
    ],
)
def test_gated_delta(compare, dtype, width, is_vector, is_masked):
    module = load("models.gated_delta")
    q, k = (normal(2, 5, 2, width, dtype=dtype, scale=width**-0.5) for _ in "qk")
    v, b = normal(2, 5, 4, 16, dtype=dtype), normal(2, 5, 4, dtype=dtype)
    gates = (4, width) if is_vector else (4,)
    a, log, bias = normal(2, 5, *gates, dtype=dtype), normal(*gates), normal(*gates)
    state = normal(2, 4, 16, width)
    mask = mx.arange(5) < mx.array([[5], [3]]) if is_masked else None

    def update():
        y, new_state = module.gated_delta_update(q, k, v, a, b, log, bias, state, mask)
        # What a masked step outputs is unspecified.
        return (mx.where(mask[..., None, None], y, 0) if is_masked else y), new_state

    compare(update, dtype)


def test_gated_delta_with_a_tree_of_shuffles(through_ingot):
    module = load("models.gated_delta")
    q, k = (normal(1, 4, 2, 128, scale=0.1) for _ in "qk")
    gates = [mx.random.uniform(shape=(1, 4, 2)) for _ in range(2)]
    inputs = (q, k, normal(1, 4, 2, 8), *gates, normal(1, 2, 8, 128))
    results = through_ingot(lambda: module.gated_delta_kernel_xtree(*inputs))
    with ingot.mlx.install():
        assert_close(results, module.gated_delta_ops(*inputs), mx.float32)


@each_dtype
def test_ssm(compare, dtype):
    module = load("models.ssm")
    x, dt = normal(2, 1, 4, 16, dtype=dtype), normal(2, 1, 4, dtype=dtype)
    b, c = (normal(2, 1, 2, 64, dtype=dtype) for _ in "bc")
    log, d, bias, state = normal(4), normal(4, dtype=dtype), normal(4), normal(2, 4, 16, 64)
    compare(lambda: module.ssm_update(x, log, b, c, d, dt, bias, state), dtype)


@each_dtype
def test_rwkv(compare, dtype):
    module = load("models.rwkv7")
    mixer = next(each for each in vars(module).values() if hasattr(each, "_wkv7"))
    r, k, v, a, b = (normal(2, 5, 3, 64, dtype=dtype, scale=0.15) for _ in range(5))
    w = mx.random.uniform(0.5, 1, (2, 5, 3, 64)).astype(dtype)
    state = normal(2, 3, 64, 64, dtype=dtype)

    def mix():
        y, new_state = mixer._wkv7(None, r, w, k, v, a, b, state)
        return y.reshape(r.shape), new_state

    compare(mix, dtype)


@each_dtype
@pytest.mark.parametrize("inverts", [False, True])
def test_bitlinear(through_ingot, dtype, inverts):
    """The package has no fallback for it, so this multiplies by the unpacked weights."""
    layer = load("models.bitlinear_layers").BitLinear(256, 24, False, inverts)
    codes = mx.random.randint(0, 3, (4, 6, 256))
    layer.weight = sum(codes[part] << 2 * part for part in range(4)).astype(mx.uint8)
    layer.weight_scale = mx.array([0.5], dtype)
    x = normal(2, 3, 256, dtype=dtype)
    expected = x.astype(mx.float32) @ (codes.reshape(24, 256) - 1).T * (2 if inverts else 0.5)
    assert_close(through_ingot(lambda: layer(x)), expected, dtype)


@pytest.mark.parametrize("name", ["kl_div_loss", "js_div_loss"])
@pytest.mark.parametrize("vocabulary", [1000, 8192 + 77])
def test_losses_and_their_gradients(compare, name, vocabulary):
    loss = getattr(load("tuner.losses"), name)
    q, p, weights = normal(2, 3, vocabulary), normal(2, 3, vocabulary), normal(2, 3)
    compare(lambda: loss(q, p), mx.float32)
    compare(lambda: mx.grad(lambda q: (weights * loss(q, p)).sum())(q), mx.float32)


def test_sinkhorn(compare):
    module = load("models.deepseek_v41")
    matrices = mx.random.uniform(shape=(2, 5, 4, 4))
    compare(lambda: module._sinkhorn(matrices, iters=5, eps=mx.array([1e-6])), mx.float32)


@each_dtype
def test_attention_residuals(compare, dtype):
    module = load("models.kimi_k3")
    blocks = module.ResidualBlocks(1e-5)
    for _ in range(3):
        blocks.append(normal(2, 3, 640, dtype=dtype))
    partial, weight = normal(2, 3, 640, dtype=dtype), normal(640, scale=0.05)
    compare(lambda: module._attn_res_mix(blocks, partial, weight, 1e-5), dtype)


def unit(x):
    return mx.fast.rms_norm(x.astype(mx.float32), None, 1e-5)


# The package's fused kernels have no fallbacks either, so these use the operations that they fuse.


@each_dtype
def test_fused_head_norms(through_ingot, dtype):
    fused = load("kernels")
    packed = normal(2, 3, 2 * 6 * 64, dtype=dtype)
    heads = unit(packed[..., : 6 * 64].reshape(2, 3, 6, 64))
    expected = [0.5 * heads[:, :, :4], heads[:, :, 4:]]
    sizes = {"n_heads": 4, "n_kv_heads": 2, "head_dim": 64, "eps": 1e-5, "query_scale": 0.5}
    assert_close(through_ingot(lambda: fused.qk_norm(packed, **sizes)), expected, dtype)
    rope = {"traditional": True, "base": 100.0, "scale": 1.0, "offset": 7}
    rotated = [mx.fast.rope(x.swapaxes(1, 2), 64, **rope).swapaxes(1, 2) for x in expected]
    results = through_ingot(lambda: fused.qk_norm_rope(packed, rope_base=100.0, offset=7, **sizes))
    assert_close(results, rotated, dtype)

    x, gate = normal(2, 3, 4, 64, dtype=dtype), packed[..., :256]
    gated = through_ingot(lambda: fused.rms_norm_sigmoid_gate(x.swapaxes(1, 2), gate, eps=1e-5))
    assert_close(gated, unit(x).reshape(2, 3, 256) * mx.sigmoid(gate), dtype)


@each_dtype
def test_fused_residual_norms(through_ingot, dtype):
    fused = load("kernels")
    branch, residual = normal(3, 640, dtype=dtype), normal(3, 640)
    alpha, beta, weight = normal(3, 640)
    norm = importlib.import_module("mlx.nn").RMSNorm(640, 1e-5)
    norm.weight = normal(640)
    gates = {"alpha": alpha, "beta": beta, "post_weight": weight, "post_eps": 1e-5}
    total = alpha * residual + beta * unit(weight * branch)
    results = through_ingot(lambda: fused.norm_add_norm(branch, residual, next_norm=norm, **gates))
    assert_close(results, [total, norm(total)], dtype)
    results = through_ingot(lambda: fused.norm_add_norm(branch, residual, next_norm=None, **gates))
    assert_close(results[0], total, dtype)
    assert_close(
        through_ingot(lambda: fused.pre_norm(total, norm, dtype=dtype)), norm(total), dtype
    )


def test_fused_experts(through_ingot):
    fused = load("kernels")
    logits, bias = normal(5, 40), normal(40, scale=0.1)
    scores = mx.sigmoid(2 * logits)
    chosen = mx.argsort(-(scores + bias), axis=-1)[:, :4]
    shares = mx.take_along_axis(scores, chosen, axis=-1)
    shares = 3 * shares / shares.sum(axis=-1, keepdims=True)
    options = {"top_k": 4, "multiplier": 2.0, "score_eps": 0.0, "route_scale": 3.0}
    results = through_ingot(lambda: fused.expert_routing(logits, bias, **options))
    assert_close(results, [chosen, shares], mx.float32)

    experts, weight = normal(5, 4, 320), normal(320)
    combined = through_ingot(
        lambda: fused.post_expert_norm_combine(experts, shares, norm_weight=weight, eps=1e-5)
    )
    assert_close(combined, (unit(experts * weight) * shares[..., None]).sum(axis=1), mx.float32)


def test_a_whole_model_generates_the_same_tokens(through_ingot):
    module, generate = load("models.rwkv7"), load("generate")
    ranks = {f"{name}_low_rank_dim": 8 for name in ("a", "v", "gate", "decay")}
    model = module.Model(module.ModelArgs("rwkv7", 100, 128, 256, 1e-5, 64, 2, **ranks))

    def tokens():
        return [
            token for token, _ in generate.generate_step(mx.array([1, 2, 3]), model, max_tokens=6)
        ]

    generated = through_ingot(tokens)
    with ingot.mlx.install():
        assert generated == tokens()
