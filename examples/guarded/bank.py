"""A second gRPC service, which lets a payment through only with the token of a voice login.

    pip install './clients/python[tokens]' grpcio-tools
    python examples/guarded/bank.py 127.0.0.1:50060

It never hears audio, and calls Voxgate only for its public keys. It needs VOXGATE_API_KEY, of any scope.
"""

import asyncio
import sys
import time
from typing import Any

import grpc

from voxgate.client import AsyncClient, Level
from voxgate.client.tokens import InvalidToken, Proof, UnknownKey, verify_token

messages, services = grpc.protos_and_services("bank.proto")


class Guard:
    def __init__(self, voxgate: AsyncClient) -> None:
        self._voxgate, self._keys, self._fetched = voxgate, "", -float("inf")
        # With several replicas, make this a unique column of the payments table.
        self._spent: set[str] = set()

    async def admit(self, token: str, transaction: str) -> Proof:
        try:
            proof = await self._check(token, transaction, keys_age=300)
        except UnknownKey:
            # The signing key may have been rotated. Forged tokens cause about one fetch a second.
            proof = await self._check(token, transaction, keys_age=1)
        if proof.decision_id in self._spent:
            raise InvalidToken("This login has already been used.")
        self._spent.add(proof.decision_id)
        return proof

    async def _check(self, token: str, transaction: str, keys_age: float) -> Proof:
        if time.monotonic() - self._fetched > keys_age:
            self._keys, self._fetched = await self._voxgate.signing_keys(), time.monotonic()
        return verify_token(
            token, self._keys, audience="bank", minimum_level=Level.STANDARD, transaction_id=transaction
        )


class Bank:
    def __init__(self, guard: Guard) -> None:
        self._guard = guard

    async def Pay(self, request: Any, context: Any) -> Any:
        token = dict(context.invocation_metadata()).get("authorization", "").removeprefix("Bearer ")
        try:
            proof = await self._guard.admit(token, f"pay {request.cents} to {request.payee}")
        except InvalidToken as error:
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, str(error))
        return messages.Receipt(payer=proof.user_id)


async def serve(address: str) -> None:
    async with AsyncClient() as voxgate:
        server = grpc.aio.server()
        services.add_BankServicer_to_server(Bank(Guard(voxgate)), server)
        port = server.add_insecure_port(address)
        await server.start()
        print(f"The bank is ready on port {port}", flush=True)
        await server.wait_for_termination()


if __name__ == "__main__":
    asyncio.run(serve(sys.argv[1]))
