//! Parameters that name their own types, so that a statement need not be prepared first.

use tokio_postgres::types::{ToSql, Type};

pub(crate) type Params<'a> = &'a [&'a dyn Param];

pub(crate) trait Param: ToSql + Sync {
    fn sql_type(&self) -> Type;
}

/// What a column holds.
pub(crate) trait Scalar: ToSql + Sync {
    const ONE: Type = Type::TEXT;
    const MANY: Type = Type::TEXT_ARRAY;
}

impl Scalar for String {}
impl Scalar for &String {}
impl Scalar for &str {}
impl Scalar for Option<String> {}
impl Scalar for Option<&str> {}

impl Scalar for i64 {
    const ONE: Type = Type::INT8;
    const MANY: Type = Type::INT8_ARRAY;
}

impl<T: Scalar> Param for T {
    fn sql_type(&self) -> Type {
        T::ONE
    }
}

impl<T: Scalar> Param for Vec<T> {
    fn sql_type(&self) -> Type {
        T::MANY
    }
}
