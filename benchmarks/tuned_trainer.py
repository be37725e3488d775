"""Hugging Face's `Trainer` as a competitor would tune it. It needs `accelerate`."""

from dataclasses import fields
from typing import Any

import transformers

from foldwise.nn.device import Device


def arguments(scratch: str, batch_size: int, learning_rate: float) -> Any:
    """One epoch in our precision, with fused AdamW, batches of like lengths and no saving."""
    device = Device.choose("auto")
    known = {field.name for field in fields(transformers.TrainingArguments)}
    by_length = {"train_sampling_strategy": "group_by_length"}
    return transformers.TrainingArguments(
        scratch,
        num_train_epochs=1,
        per_device_train_batch_size=batch_size,
        per_device_eval_batch_size=batch_size,
        learning_rate=learning_rate,
        warmup_steps=0.06,
        weight_decay=0.01,
        optim="adamw_torch_fused",
        use_cpu=not device.gpu,
        bf16=device.precision == "bf16",
        fp16=device.precision == "fp16",
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
        dataloader_pin_memory=device.gpu,
        **(by_length if known >= by_length.keys() else {"group_by_length": True}),  # as in 5.0
    )
