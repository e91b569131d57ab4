import pytest
import sqlalchemy as sa
from reading import refusal, written
from sqlalchemy import orm

ADA = {"id": 1, "name": "Ada"}
FIRST = {"id": 1, "customer_id": 1}
SECOND = {"id": 2, "customer_id": 1}


class Base(orm.DeclarativeBase):
    pass


class Customer(Base):
    __tablename__ = "customers"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    name: orm.Mapped[str] = orm.mapped_column("full_name")
    notes: orm.Mapped[str] = orm.mapped_column(deferred=True, default="")
    orders: orm.Mapped[list["Order"]] = orm.relationship(back_populates="customer")


class Order(orm.MappedAsDataclass, Base, eq=False):
    __tablename__ = "orders"
    id: orm.Mapped[int] = orm.mapped_column(primary_key=True)
    customer_id: orm.Mapped[int] = orm.mapped_column(sa.ForeignKey("customers.id"), init=False)
    customer: orm.Mapped[Customer] = orm.relationship(back_populates="orders", init=False)


@pytest.fixture
def session():
    engine = sa.create_engine("sqlite://")
    Base.metadata.create_all(engine)
    with orm.Session(engine) as session:
        session.add(Customer(id=1, name="Ada", orders=[Order(1), Order(2)]))
        session.commit()
        session.expunge_all()
        yield session


def record_queries(session):
    queries = []
    sa.event.listen(session.bind, "before_cursor_execute", lambda *call: queries.append(call[2]))
    return queries


def test_no_relation_or_deferred_column_is_loaded(session):
    found = [session.get(Customer, 1), session.get(Order, 1)]
    queries = record_queries(session)

    assert written(found) == [ADA, FIRST]
    assert queries == []


def test_a_detached_object_is_written(session):
    ada = session.get(Customer, 1)
    session.close()

    assert written(ada) == ADA


def test_a_new_object_is_written():
    assert written(Customer(name="Bo")) == {"id": None, "name": "Bo"}


def test_a_relation_that_leads_back_is_only_a_key(session):
    ada = session.get(Customer, 1)
    assert ada.orders[0].customer is ada

    assert written(ada) == ADA | {"orders": [FIRST | {"customer": {"id": 1}}, SECOND]}


def test_a_shared_relation_is_followed_once(session):
    orders = session.get(Customer, 1).orders
    kept = [order.customer for order in orders]
    assert kept[0].orders

    assert written(orders)[1] == SECOND | {"customer": ADA}


def test_an_expired_object_is_read_again_without_a_flush(session):
    ada = session.get(Customer, 1)
    session.commit()
    session.add(Customer(name="Bo"))
    queries = record_queries(session)

    assert written(ada) == ADA
    assert [query.split()[0] for query in queries] == ["SELECT"]


def test_an_expired_object_with_no_session_is_refused_with_the_remedy(session):
    ada = session.get(Customer, 1)
    session.commit()
    session.close()

    assert "expire_on_commit=False" in refusal(ada)


def test_a_storm_of_refreshes_is_refused(session):
    customers = [Customer(name="x") for _ in range(1001)]
    session.add_all(customers)
    session.commit()

    assert "over 1,000 expired objects" in refusal(customers)


NAMES = sa.select(Customer.id, Customer.name)


@pytest.mark.parametrize(
    ("query", "data"),
    [
        (lambda session: session.execute(NAMES), [ADA]),
        (lambda session: session.execute(NAMES).all(), [ADA]),
        (lambda session: session.execute(NAMES).one(), ADA),
        (lambda session: session.execute(NAMES).mappings(), [ADA]),
        (lambda session: session.scalars(sa.select(Customer)), [ADA]),
        (lambda session: session.execute(sa.select(Customer)), [{"Customer": ADA}]),
        (lambda session: session.query(Customer), [ADA]),
        (lambda session: session.execute(sa.text("select 1 a, 2 a")), [{"a": 1, "a.1": 2}]),
        (
            lambda session: session.execute(sa.text("select 1 a, 2 a")).mappings().one(),
            {"a": 1, "a.1": 2},
        ),
        (lambda session: session.execute(sa.text("delete from orders")), {"rowcount": 2}),
    ],
)
def test_rows_are_written_with_their_names(session, query, data):
    assert written(query(session)) == data


class Login(Base):
    __tablename__ = "logins"
    id = sa.Column(sa.Integer, primary_key=True)
    password_hash = sa.Column(sa.Text)
    password_age = sa.Column(sa.Integer)


def test_a_password_is_left_out():
    login = Login(id=1, password_hash="secret", password_age=3)

    assert written(login) == {"id": 1, "password_age": 3}


def test_an_objects_dict_is_its_columns():
    assert written(vars(Login(id=1))) == {"_sa_instance_state": None, "id": 1}
