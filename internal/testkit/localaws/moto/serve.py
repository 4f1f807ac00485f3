"""Serves moto on a free loopback port, prints the port, and ends when stdin does."""

import base64
import collections
import copy
import functools
import json
import logging
import os
import sys
import time

import jsonpath_ng.ext
from moto.dynamodb.models import DynamoDBBackend
from moto.dynamodb.models.dynamo_type import DynamoType, Item
from moto.dynamodb.models.table import StreamRecord, Table
from moto.events.models import Rule
from moto.server import ThreadedMotoServer
from moto.sqs.models import Queue, sqs_backends

transact = DynamoDBBackend.transact_write_items


def transact_in_place(backend, steps):
    """Runs a transaction, and undoes only what it touched if it fails.

    moto copies the whole table and its stream before each transaction, and on
    failure puts the copy in the table's place. The copying grows with every write
    ever made. Worse, a reader of the stream stays on the discarded table: it is
    shown the cancelled write, and then nothing more.
    """
    before = []
    for step in steps:
        for action in step.values():
            table = backend.tables.get(action.get("TableName"))
            attributes = action.get("Item") or action.get("Key") or {}
            if table is not None and table.hash_key_attr in attributes:
                key = DynamoType(attributes[table.hash_key_attr])
                stream = table.stream_shard.items if table.stream_shard else []
                item = copy.deepcopy(table.items.get(key))
                before.append((table, key, item, stream, len(stream)))
    try:
        transact(backend, steps)
    except Exception:
        for table, key, item, stream, length in before:
            if item is None:
                table.items.pop(key, None)
            else:
                table.items[key] = item
            del stream[length:]
        raise


def items_by_id(table: Table) -> list[Item]:
    """Returns the items of a table whose only key is a string, as useby's is.

    moto sorts the whole table for each query, with a comparison written in Python.
    """
    return sorted(table.items.values(), key=lambda item: item.hash_key.value)


def with_raw_binaries(stream_record):
    """Returns a stream record with bytes for its binary attributes.

    moto keeps them in base64, and would encode them again on the way out.
    """
    change = dict(stream_record.record["dynamodb"])
    for image in change.keys() & {"NewImage", "OldImage"}:
        change[image] = {
            name: {"B": base64.b64decode(v["B"])} if isinstance(v.get("B"), str) else v
            for name, v in change[image].items()
        }
    return {**stream_record.record, "dynamodb": change}


send_to_queue = Rule._send_to_sqs_queue


def send_to_fair_queue(rule, name, event, group_id=None):
    """Delivers a rule's event, in the group that a JSON path selects.

    moto knows only of fixed groups, on FIFO queues.
    """
    if not (group_id or "").startswith("$."):
        return send_to_queue(rule, name, event, group_id)
    found = jsonpath_ng.ext.parse(group_id).find(event)
    when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(float(event["time"])))
    return sqs_backends[rule.account_id][rule.region_name].send_message(
        queue_name=name,
        message_body=json.dumps({**event, "time": when}),
        group_id=found[0].value if found else None,
    )


delete_message = Queue.delete_message
# For each queue, the messages deleted lately: when, their group, and their time in flight.
processed: dict[str, collections.deque[tuple[float, str, float]]] = (
    collections.defaultdict(collections.deque)
)
RECENT_MS = 10_000


def time_and_delete(queue, receipt):
    """Deletes a message, and notes how long its group kept a consumer busy."""
    now = time.time() * 1000
    for m in queue.pending_messages:
        if m.had_receipt_handle(receipt):
            took = now - m.approximate_first_receive_timestamp
            processed[queue.name].append((now, m.group_id, took))
    delete_message(queue, receipt)


def quiet_groups_first(queue):
    """Orders a queue's visible messages as a fair queue does, which moto lacks.

    A group is noisy if it has 30 messages in flight and a tenth of them all, or a tenth
    of the recent processing time. Quiet groups go first, and then the noisy group with
    the fewest in flight. AWS does not say how long "recent" is, or how soon SQS notices.
    """
    now = time.time() * 1000
    recent = processed[queue.name]
    while recent and recent[0][0] < now - RECENT_MS:
        recent.popleft()
    visible = [
        m for m in queue._messages if m.delayed_until <= now and m.visible_at <= now
    ]
    if len({m.group_id for m in visible}) < 2:
        return visible
    in_flight, busy_ms = collections.Counter(), collections.Counter()
    for _, group, took in recent:
        busy_ms[group] += took
    for m in queue.pending_messages:
        if m.visible_at >= now:
            in_flight[m.group_id] += 1
            busy_ms[m.group_id] += now - m.approximate_first_receive_timestamp
    noisy = {
        group: (1, in_flight[group], busy)
        for group, busy in busy_ms.items()
        if group
        and (
            busy > busy_ms.total() / 10
            or (in_flight[group] >= 30 and in_flight[group] > in_flight.total() / 10)
        )
    }
    return sorted(visible, key=lambda m: noisy.get(m.group_id, (0,)))


Rule._send_to_sqs_queue = send_to_fair_queue
Queue.delete_message = time_and_delete
Queue.messages = property(quiet_groups_first)
StreamRecord.to_json = with_raw_binaries
Table.all_items = items_by_id
Table.__deepcopy__ = lambda table, memo: table
DynamoDBBackend.transact_write_items = transact_in_place
# For each event that a rule delivers, moto builds a parser for each of the same few
# paths. That takes longer than all its other work together.
jsonpath_ng.ext.parse = functools.cache(jsonpath_ng.ext.parse)

logging.getLogger("werkzeug").setLevel(logging.ERROR)
server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
server.start()
print(server.get_host_and_port()[1], flush=True)
sys.stdin.read()
os._exit(0)
