"""Measure the recipe in docs/models.md that fuses an n-gram model into a `transformers` generator.

The n-gram model is made of TEXT without its last lines. On those, this prints the neural model's perplexity with and
without it, the time that it adds to each token, and a sample. It needs torch and transformers.
"""

import argparse
import math
import re
import tempfile
import timeit
from functools import partial
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import ngramdb

NAME, HELD_OUT = "distilbert/distilgpt2", 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("text", type=Path, help="a sentence on each line")
    lines = parser.parse_args().text.read_text(encoding="utf-8").splitlines()
    page, recipe = (Path(__file__).parent.parent / "docs/models.md").read_text(encoding="utf-8"), {}
    exec(re.findall(r"```python\n(.*?)```", page, re.DOTALL)[0], recipe)
    tokenizer, neural = AutoTokenizer.from_pretrained(NAME), AutoModelForCausalLM.from_pretrained(NAME)
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        Path(folder, "a.txt").write_text("\n".join(lines[:-HELD_OUT]), encoding="utf-8")
        ngramdb.train(Path(folder, "a.lm"), Path(folder, "a.txt"), order=4, tokenizer=f"hf:{NAME}")
        fused, plain_logs, fused_logs = recipe["fusion"](ngramdb.load(Path(folder, "a.lm")), tokenizer), [], []
        for line in lines[-HELD_OUT:]:
            ids = tokenizer(tokenizer.eos_token + line, return_tensors="pt").input_ids
            for place, scores in enumerate(neural(ids).logits[0, :-1], 1):
                plain_logs.append(scores.log_softmax(-1)[ids[0, place]].item())
                fused_logs.append(fused(ids[:, :place], scores[None])[0, ids[0, place]].item())
        for name, logs in (("alone", plain_logs), ("fused", fused_logs)):
            print(f"{name}: a perplexity of {math.exp(-sum(logs) / len(logs)):.1f}")
        print(f"a step of the fusion: {10 * timeit.timeit(partial(fused, ids, scores[None]), number=100):.1f} ms")
        text = neural.generate(
            ids[:, :4], logits_processor=[fused], max_new_tokens=20, pad_token_id=tokenizer.eos_token_id
        )
        print(tokenizer.decode(text[0], skip_special_tokens=True))


if __name__ == "__main__":
    main()
