from collections import Counter

from photogist.stages.summaries import PHOTOS_PER_TASK, assign_tasks, choose_task_count


def test_assign_tasks_gives_a_dominant_topic_its_own_task():
    task_indices = assign_tasks({"_all": 100_000} | {f"small-{index}": 30 for index in range(90)}, 4, 2048)
    topic_counts = Counter(task_indices.values())
    assert topic_counts[task_indices["_all"]] == 1 and sorted(topic_counts.values()) == [1, 30, 30, 30]


def test_choose_task_count_adds_tasks_only_if_one_cannot_hold_the_corpus():
    candidate_count = 30 * PHOTOS_PER_TASK
    assert choose_task_count(candidate_count, image_count=PHOTOS_PER_TASK, parallelism=4) == 4
    assert choose_task_count(candidate_count, image_count=PHOTOS_PER_TASK + 1, parallelism=4) == 30
