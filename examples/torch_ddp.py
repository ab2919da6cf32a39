"""A word language model on several processes: `torchrun --nproc-per-node 2 examples/torch_ddp.py`.

With `--checkpoint FILE` it saves as it goes and resumes from that file, on any number of processes.
"""

import os
from pathlib import Path

import torch
import torch.distributed as dist
import typer
from torch import nn
from torch.utils.data import DataLoader

import loaders

SAVE_EVERY = 10


def main(data: str = "demo:lm", epochs: int = 3, checkpoint: Path | None = None) -> None:
    gpu = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device(f"cuda:{os.environ['LOCAL_RANK']}" if gpu else "cpu")
    dist.init_process_group("nccl" if gpu else "gloo", device_id=device if gpu else None)
    rank, world_size = dist.get_rank(), dist.get_world_size()

    corpus = next(iter(loaders.load(data, "lm", on_error="skip").values()))
    batching = loaders.Batching(max_tokens=256, buckets=4, max_length=256)
    loader = loaders.Loader(corpus, batching, rank=rank, world_size=world_size, masks=True)
    batches = DataLoader(loader.to_torch(), batch_size=None, pin_memory=gpu)

    words = len(corpus.fields["inputs"].vocab or ())
    torch.manual_seed(0)
    model = nn.Sequential(nn.Embedding(words, 64), nn.Tanh(), nn.Linear(64, words)).to(device)
    optimizer = torch.optim.Adam(model.parameters(), 1e-2)
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if checkpoint is not None and checkpoint.exists():
        for name, state in torch.load(checkpoint, map_location=device).items():
            parts[name].load_state_dict(state)
    shared = nn.parallel.DistributedDataParallel(model)

    for epoch in range(loader.epoch, epochs):
        seen = torch.zeros(2, device=device)
        for step, batch in enumerate(batches, 1):
            batch = {key: values.to(device, non_blocking=True) for key, values in batch.items()}
            real = batch["targets_mask"]
            logits = shared(batch["inputs"])[real]
            loss = nn.functional.cross_entropy(logits, batch["targets"][real].long(), reduction="sum")
            # Ranks hold different numbers of tokens, so the mean is taken over those of all ranks.
            totals = torch.stack([loss.detach(), real.sum()])
            dist.all_reduce(totals)
            optimizer.zero_grad()
            (loss * world_size / totals[1]).backward()
            optimizer.step()
            seen += totals
            if checkpoint is not None and rank == 0 and (step % SAVE_EVERY == 0 or step == len(loader)):
                draft = checkpoint.with_name(checkpoint.name + ".tmp")
                torch.save({name: part.state_dict() for name, part in parts.items()}, draft)
                draft.replace(checkpoint)
        if rank == 0 and seen[1]:
            print(f"epoch {epoch}: loss {seen[0] / seen[1]:.3f} over {seen[1]:.0f} tokens")
    dist.destroy_process_group()


if __name__ == "__main__":
    typer.run(main)
