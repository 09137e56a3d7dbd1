from tests.trainer.contract import LibraryContract


class YoloContract(LibraryContract):
    def test_lack_of_memory_is_an_error_and_not_a_smaller_batch(self, facts):
        assert facts["exhausted"].startswith("training ran out of memory")


class TestYolov13(YoloContract):
    name, devices = "yolov13", "cpu,cpu"

    def test_parameters_are_the_published_ones(self, facts):
        assert facts["layout"][0] == {"n": 2_494_151, "s": 9_055_527, "l": 27_627_783, "x": 64_057_511}

    def test_tensors_have_the_authors_names(self, facts):
        """One of each kind of block, as the authors' source names it."""
        expected = {
            "model.1.conv.weight": [32, 8, 3, 3],
            "model.2.m.0.cv2.dw.weight": [16, 1, 7, 7],
            "model.5.pw.weight": [128, 128, 1, 1],
            "model.6.m.1.1.attn.qk.conv.weight": [128, 64, 1, 1],
            "model.8.m.0.0.attn.pe.conv.weight": [128, 1, 5, 5],
            "model.9.fuse.conv_out.conv.weight": [128, 512, 1, 1],
            "model.9.m.0.m.1.cv1.bn.running_var": [32],
            "model.9.branch1.m.hgnn.edge_generator.prototype_base": [4, 64],
            "model.9.branch1.m.hgnn.edge_generator.context_net.weight": [256, 128],
            "model.9.branch2.m.hgnn.edge_generator.pre_head_proj.bias": [64],
            "model.9.branch2.m.hgnn.node_proj.0.weight": [64, 64],
            "model.11.channel_adjust.conv.weight": [256, 128, 1, 1],
            "model.17.m.0.m.1.cv2.pw.weight": [64, 64, 1, 1],
            "model.31.gate": [],
            "model.32.cv3.0.2.weight": [80, 80, 1, 1],
        }
        assert {name: facts["layout"][1].get(name) for name in expected} == expected


class TestYolo11(YoloContract):
    name = "yolo11"


class TestYolo26(YoloContract):
    name = "yolo26"
