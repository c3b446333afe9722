"""Who may sign in. People choose their own passwords, through a link that works once."""

import hashlib
import hmac
import re
import secrets
import threading
import time
from dataclasses import dataclass
from typing import Literal, get_args

from chart2model.errors import UserError
from chart2model.review.store import Row, Store

Role = Literal["reviewer", "clinician", "lead"]
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._@-]{0,39}")
SHORTEST_PASSWORD = 12
MOST_ATTEMPTS, LOCKED_FOR = 5, 15 * 60  # all times are in seconds
IDLE_LIMIT, LONGEST_SIGN_IN = 30 * 60, 12 * 3600
INVITATION_LASTS = 3 * 24 * 3600
HASHING = threading.Semaphore(4)  # each hash takes 16 MB, and anyone who reaches the server can ask for one


@dataclass(frozen=True)
class Account:
    name: str
    role: Role

    @property
    def adjudicates(self) -> bool:
        return self.role != "reviewer"


class Locked(UserError):
    """Too many wrong passwords."""


def hashed(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def _scrypt(password: str, salt: str) -> str:
    with HASHING:
        key = hashlib.scrypt(password.encode(), salt=bytes.fromhex(salt), n=2**14, r=8, p=5)  # one of OWASP's settings
    return f"scrypt${salt}${key.hex()}"


def _add(store: Store, name: str, role: str) -> None:
    if not NAME.fullmatch(name) or role not in get_args(Role):
        raise UserError("A name has up to 40 letters, digits, dots, hyphens or @, and no spaces.")
    sql = "INSERT INTO accounts (name, role) VALUES (?, ?) ON CONFLICT DO UPDATE SET role = excluded.role, active = 1"
    store.rows(sql, name, role)


def invite(store: Store, name: str | None, role: str, who: str) -> str:
    """Makes an account, or resets its password. With no name, the first lead chooses their own. Gives the token."""
    token = secrets.token_urlsafe(32)
    with store.writing():
        if name is not None:
            _add(store, name, role)
            _shut_out(store, name)
        if role == "lead":
            store.rows("DELETE FROM invitations WHERE name IS NULL")
        store.rows("INSERT INTO invitations VALUES (?, ?, ?)", hashed(token), name, time.time() + INVITATION_LASTS)
        store.audit(who, "invite", name=name, role=role)
    return token


def invited(store: Store, token: str) -> str:
    """The name that an invitation is for, which is empty for the first lead."""
    found = store.row("SELECT name FROM invitations WHERE token = ? AND expires > ?", hashed(token), time.time())
    if found is None:
        raise UserError("This link has been used, or has expired. Ask the study’s lead for a new one.")
    return found["name"] or ""


def accept(store: Store, token: str, name: str, password: str) -> str:
    """Sets the password, and signs in."""
    invited(store, token)
    if len(password) < SHORTEST_PASSWORD or len(set(password)) < 5:
        raise UserError(f"Choose a password of at least {SHORTEST_PASSWORD} varied characters. A few words will do.")
    secret = _scrypt(password, secrets.token_hex(16))
    with store.writing():
        if not (own := invited(store, token)):
            _add(store, own := name, "lead")
        _shut_out(store, own)
        store.rows("DELETE FROM invitations WHERE token = ?", hashed(token))
        store.rows("UPDATE accounts SET password = ? WHERE name = ?", secret, own)
        store.audit(own, "set password")
        return _begin(store, own)


def sign_in(store: Store, name: str, password: str) -> str:
    """Gives a token. A name that has no account takes as long, and is locked alike."""
    tried = hashed(name.lower())  # people type passwords into the wrong box
    with store.writing():
        store.rows("DELETE FROM attempts WHERE at < ?", time.time() - LOCKED_FOR)
        if store.value("SELECT count(*) FROM attempts WHERE name = ?", tried) >= MOST_ATTEMPTS:
            raise Locked(f"Too many attempts. Wait {LOCKED_FOR // 60} minutes, or ask the study’s lead for a new link.")
        store.rows("INSERT INTO attempts VALUES (?, ?)", tried, time.time())
    sql = "SELECT name, password FROM accounts WHERE name = ? AND active AND password IS NOT NULL"
    account = store.row(sql, name)
    secret = account["password"] if account else "scrypt$00$"
    right = hmac.compare_digest(_scrypt(password, secret.split("$")[1]), secret)
    with store.writing():
        if account and right and store.row(sql, name) == account:
            store.rows("DELETE FROM attempts WHERE name = ?", tried)
            return _begin(store, account["name"])
        store.audit(account["name"] if account else "(unknown)", "failed sign-in")
    raise UserError("The name or the password is wrong.")


def _begin(store: Store, name: str) -> str:
    token, now = secrets.token_urlsafe(32), time.time()
    store.rows("DELETE FROM sign_ins WHERE began < ?", now - LONGEST_SIGN_IN)
    store.rows("INSERT INTO sign_ins VALUES (?, ?, ?, ?)", hashed(token), name, now, now)
    store.audit(name, "sign in")
    return token


def signed_in(store: Store, token: str) -> Account | None:
    now = time.time()
    found = store.row(
        """SELECT accounts.name, role, seen FROM sign_ins JOIN accounts USING (name)
        WHERE token = ? AND active AND seen > ? AND began > ?""",
        *(hashed(token), now - IDLE_LIMIT, now - LONGEST_SIGN_IN),
    )
    if found and found["seen"] < now - 60:
        store.rows("UPDATE sign_ins SET seen = ? WHERE token = ?", now, hashed(token))
    return Account(found["name"], found["role"]) if found else None


def sign_out(store: Store, token: str, name: str) -> None:
    with store.writing():
        store.rows("DELETE FROM sign_ins WHERE token = ?", hashed(token))
        store.audit(name, "sign out")


def close_account(store: Store, name: str, who: str) -> None:
    """Their finished reviews stay."""
    with store.writing():
        if not store.rows("UPDATE accounts SET active = 0 WHERE name = ? RETURNING name", name):
            raise UserError(f"There is no account called {name}.")
        _shut_out(store, name)
        release(store, name, who)
        store.audit(who, "close account", name=name)


def release(store: Store, name: str, who: str) -> None:
    """Hands someone's unfinished charts back, without their drafts, for others to take."""
    with store.writing():
        unfinished = "reviewer = ? AND label IS NULL"
        store.rows(f"DELETE FROM tasks WHERE {unfinished} AND kind IN ('adjudication', 'practice')", name)
        cleared = "reviewer = NULL, draft = NULL, draft_basis = NULL, seconds = 0, revision = revision + 1"
        store.rows(f"UPDATE tasks SET {cleared} WHERE {unfinished}", name)
        store.audit(who, "release charts", name=name)


def _shut_out(store: Store, name: str) -> None:
    store.rows("UPDATE accounts SET password = NULL WHERE name = ?", name)
    store.rows("DELETE FROM sign_ins WHERE name = ?", name)
    store.rows("DELETE FROM invitations WHERE name = ?", name)
    store.rows("DELETE FROM attempts WHERE name = ?", hashed(name.lower()))


def everyone(store: Store) -> list[Row]:
    return store.rows(
        """SELECT name, role, active, password IS NOT NULL AS joined,
        (SELECT count(*) FROM tasks WHERE reviewer = name AND label IS NULL) AS in_hand FROM accounts ORDER BY name"""
    )
