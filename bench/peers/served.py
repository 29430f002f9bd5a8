"""Translate a file with CTranslate2 in int8, from what --export wrote: FOLDER INPUT OUTPUT INTO"""

import json
import os
import sys
from pathlib import Path

import ctranslate2
import sentencepiece as spm

folder, source, output = map(Path, sys.argv[1:4])
into = sys.argv[4]
pieces = spm.SentencePieceProcessor(str(folder / "subwords.model"))
engine = ctranslate2.Translator(str(folder), compute_type="int8", intra_threads=os.cpu_count())
penalties = json.loads((folder / "enzh.json").read_bytes())["length_penalties"]
lines = pieces.encode(source.read_text("utf-8").splitlines(), out_type=str)
found = engine.translate_batch(
    [[*line, f"<2{into}>"] for line in lines],
    beam_size=5,
    max_batch_size=64,
    length_penalty=penalties["en-zh" if into == "zh" else "zh-en"],
    no_repeat_ngram_size=3,
)
output.write_text("".join(f"{pieces.decode(each.hypotheses[0])}\n" for each in found), "utf-8")
