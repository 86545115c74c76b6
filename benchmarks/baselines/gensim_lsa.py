"""Baseline: print the seconds that gensim's LSA takes on the tags of all photos, with default parameters.

Usage: gensim_lsa.py PHOTOS_DIRECTORY VOCABULARY.parquet

The input is passed as sparse matrices, which gensim processes faster than its usual lists of pairs.
"""

# /// script
# requires-python = "==3.13.*"  # The newest version for which gensim has a build.
# dependencies = ["gensim", "pyarrow"]
# ///

import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from gensim.models import LsiModel
from scipy import sparse

photos_directory, vocabulary_path = map(Path, sys.argv[1:])
vocabulary = pq.read_table(vocabulary_path)["tag"].combine_chunks()
model = LsiModel(id2word=dict(enumerate(vocabulary.to_pylist())))
start_time = time.perf_counter()
for path in sorted(photos_directory.iterdir()):
    for batch in pq.ParquetFile(path).iter_batches(model.chunksize, columns=["tags"]):
        term_indices = pc.index_in(pc.list_flatten(batch["tags"]), vocabulary)
        photo_indices = pc.list_parent_indices(batch["tags"]).filter(term_indices.is_valid())
        entries = np.ones(len(photo_indices)), (term_indices.drop_null().to_numpy(), photo_indices)
        model.add_documents(sparse.csc_matrix(entries, shape=(len(vocabulary), len(batch))))
print(time.perf_counter() - start_time)
