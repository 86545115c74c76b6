"""Baseline: print the seconds that faiss takes to find k-means centroids and the vector nearest to each.

Usage, in the baselines' environment: faiss_kmeans.py VECTORS.npy CLUSTER_COUNT
"""

import sys
import time

import faiss
import numpy as np

if __name__ == "__main__":
    vectors, cluster_count = np.load(sys.argv[1]), int(sys.argv[2])
    start_time = time.perf_counter()
    kmeans = faiss.Kmeans(vectors.shape[1], cluster_count)
    kmeans.train(vectors)
    faiss.knn(kmeans.centroids, vectors, 1)
    print(time.perf_counter() - start_time)
