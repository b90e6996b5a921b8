import numpy as np
import pytest

import ingot


def test_ranges_of_a_gguf_file(stream, tmp_path):
    gguf = pytest.importorskip("gguf")
    values = np.random.default_rng(0).standard_normal((3, 64), np.float32)
    blocks = gguf.quantize(values, gguf.GGMLQuantizationType.Q8_0)
    writer = gguf.GGUFWriter(path := tmp_path / "model.gguf", "llama")
    writer.add_tensor("half", values.astype(np.float16))
    writer.add_tensor("blocks", blocks, raw_dtype=gguf.GGMLQuantizationType.Q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    ranges = [
        (each.name, each.data_offset, ingot.DType[each.data.dtype.name], each.data.shape)
        for each in gguf.GGUFReader(path).tensors
    ]
    file = ingot.TensorFile.load_ranges(stream, path, ranges)
    np.testing.assert_array_equal(file["half"].numpy(), values.astype(np.float16), strict=True)
    np.testing.assert_array_equal(file["blocks"].numpy(), blocks, strict=True)


def test_ranges_need_no_alignment_and_must_fit(stream, tmp_path):
    (path := tmp_path / "raw").write_bytes(b"x" + np.float32([1, 2]).tobytes())
    load = ingot.TensorFile.load_ranges
    assert load(stream, path, [("a", 1, ingot.float32, [2])])["a"].tolist() == [1, 2]
    for ranges, text in [
        ([("a", 2, ingot.float32, [2])], "passes the end"),
        ([("a", 2**64 - 1, ingot.uint8, [2])], "passes the end"),
        ([("a", 0, ingot.int64, [2**61])], "passes the end"),
        ([("a", 0, ingot.uint8, [1])] * 2, "two ranges"),
    ]:
        with pytest.raises(ingot.FormatError, match=text):
            load(stream, path, ranges)


def test_a_taken_tensor_is_freed_with_its_array(cpu, tmp_path):
    ingot.TensorFile.save(cpu, tmp_path / "w", dict.fromkeys("ab", ingot.ones(cpu, 1024)))
    file = ingot.TensorFile.load(cpu, tmp_path / "w")
    file.evaluate()
    before = cpu.device.memory_stats().active
    assert file.take("a").tolist() == [1] * 1024
    assert (file.keys(), before - cpu.device.memory_stats().active) == (["b"], 4096)
    with pytest.raises(ingot.NotFoundError, match="has been taken"):
        file["a"]


@pytest.mark.parametrize("numbers", [(1, 2, 3), (0, 1, 2)])
def test_a_checkpoint_that_lacks_a_shard_is_an_error(cpu, tmp_path, numbers):
    paths = [tmp_path / f"model-0000{number}-of-00003.safetensors" for number in numbers]
    for path in paths:
        ingot.TensorFile.save(cpu, path, {path.name: ingot.ones(cpu, 1)})
    assert len(ingot.TensorFile.load(cpu, tmp_path)) == 3
    paths[2].unlink()
    with pytest.raises(ingot.FormatError, match=f"lacks shard {numbers[2]} of the 3"):
        ingot.TensorFile.load(cpu, tmp_path)
    assert len(ingot.TensorFile.load(cpu, paths[0])) == 1
