"""Free-form questions through GraphQL, and what they do to other requests meanwhile."""

import random
import threading

from graphkb.models.evaluation.vqa import written

import cohort
from harness import Client, fresh_store, milliseconds, seconds, serving
from store import ASK, REQUESTS, moment

VIDEOS = 20


def main() -> None:
    chance, ask = random.Random(0), ASK.replace("time: $time)", "time: $time, engine: GNN)")
    questions = [row["question"] for row in written.load("validation")]
    _, frame_query, _ = REQUESTS["a frame's graph"]

    def asked(client: Client, question: str) -> float:
        return seconds(client, ask, {"q": question} | moment(chance, VIDEOS))

    def frames(client: Client) -> float:
        return milliseconds(seconds(client, frame_query, moment(chance, VIDEOS)) for _ in range(400))

    with fresh_store() as (kb, _):
        with kb.store.update() as update:
            for number in range(VIDEOS):
                cohort.add_operation(update, number, cohort.operation(number))
        with serving() as port:
            client, done = Client(port), threading.Event()
            print(f"the first question: {asked(client, questions[0]):.1f} s")
            for question in chance.sample(questions, 150):
                asked(client, question)
            times = [asked(client, question) for question in questions]
            print(f"{len(times)} questions: median {milliseconds(times, 50)} ms, p95 {milliseconds(times)} ms")

            def keep_asking() -> None:
                own = Client(port)
                while not done.is_set():
                    asked(own, chance.choice(questions))

            frames(client)
            alone, asking = frames(client), threading.Thread(target=keep_asking)
            asking.start()
            print(f"a frame's graph, p95: {alone} ms alone, {frames(client)} ms beside unending questions")
            done.set()
            asking.join()


if __name__ == "__main__":
    main()
