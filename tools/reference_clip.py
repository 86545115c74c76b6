"""A tiny CLIP with random weights, and its outputs in `transformers`, as the oracle for the ONNX graph.

    python tools/reference_clip.py tests/text/reference.npz    # Requires PyTorch.

The tests create the same weights and inputs from the seeds. `RandomState` keeps its sequence across NumPy versions.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

WIDTH, HIDDEN_SIZE, OUTPUT_SIZE, LAYER_COUNT, HEAD_COUNT = 128, 32, 16, 2, 2
TOKEN_COUNT, CONTEXT_LENGTH, IMAGE_PX, PATCH_PX = 12, 8, 8, 4
START_ID, END_ID = TOKEN_COUNT - 2, TOKEN_COUNT - 1
TOKEN_IDS = ([START_ID, 1, 2, 3, END_ID], [START_ID, 4, END_ID], [START_ID, 3, 2, 1, END_ID])


def create_weights() -> dict[str, NDArray[np.float32]]:
    shapes: dict[str, tuple[int, ...]] = {
        "text_model.embeddings.token_embedding.weight": (TOKEN_COUNT, WIDTH),
        "text_model.embeddings.position_embedding.weight": (CONTEXT_LENGTH, WIDTH),
        "vision_model.embeddings.class_embedding": (WIDTH,),
        "vision_model.embeddings.patch_embedding.weight": (WIDTH, 3, PATCH_PX, PATCH_PX),
        "vision_model.embeddings.position_embedding.weight": (1 + (IMAGE_PX // PATCH_PX) ** 2, WIDTH),
        "text_projection.weight": (OUTPUT_SIZE, WIDTH),
        "visual_projection.weight": (OUTPUT_SIZE, WIDTH),
    }
    norms = ("text_model.final_layer_norm", "vision_model.pre_layrnorm", "vision_model.post_layernorm")
    modules: dict[str, tuple[int, ...]] = dict.fromkeys(norms, (WIDTH,))
    for tower in ("text_model", "vision_model"):
        for layer in (f"{tower}.encoder.layers.{index}" for index in range(LAYER_COUNT)):
            modules |= {f"{layer}.layer_norm{index}": (WIDTH,) for index in (1, 2)}
            modules |= {f"{layer}.self_attn.{name}_proj": (WIDTH, WIDTH) for name in ("q", "k", "v", "out")}
            modules |= {f"{layer}.mlp.fc1": (HIDDEN_SIZE, WIDTH), f"{layer}.mlp.fc2": (WIDTH, HIDDEN_SIZE)}
    for name, shape in modules.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    rng = np.random.RandomState(0)
    return {
        name: rng.normal(float("norm" in name and name.endswith("weight")), 0.15, shape).astype(np.float32)
        for name, shape in shapes.items()
    }


def create_images() -> NDArray[np.uint8]:
    return np.random.RandomState(1).randint(0, 256, (2, IMAGE_PX, IMAGE_PX, 3), np.uint8)


def compute_reference_vectors() -> dict[str, Any]:
    import torch
    from transformers import CLIPConfig, CLIPImageProcessor, CLIPModel

    shared = {"hidden_size": WIDTH, "intermediate_size": HIDDEN_SIZE, "hidden_act": "gelu"}
    shared |= {"num_hidden_layers": LAYER_COUNT, "num_attention_heads": HEAD_COUNT}
    text = {"vocab_size": TOKEN_COUNT, "max_position_embeddings": CONTEXT_LENGTH}
    text |= {"bos_token_id": START_ID, "eos_token_id": END_ID}
    vision = {"image_size": IMAGE_PX, "patch_size": PATCH_PX}
    model = CLIPModel(CLIPConfig(text_config=shared | text, vision_config=shared | vision, projection_dim=OUTPUT_SIZE))
    weights = {name: torch.from_numpy(value) for name, value in create_weights().items()}
    model.load_state_dict(weights | {"logit_scale": torch.zeros(())})
    pixels = CLIPImageProcessor(do_resize=False, do_center_crop=False)(list(create_images()), return_tensors="pt")
    with torch.inference_mode():
        outputs = [model.eval()(input_ids=torch.tensor([token_ids]), **pixels) for token_ids in TOKEN_IDS]
    return {"text": np.vstack([output.text_embeds for output in outputs]), "image": outputs[0].image_embeds.numpy()}


if __name__ == "__main__":
    np.savez_compressed(sys.argv[1], allow_pickle=False, **compute_reference_vectors())
