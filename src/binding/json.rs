//! Passes data to and from JavaScript as JSON text, since the engine's own parser builds objects far faster than Node-API calls do.

use napi::bindgen_prelude::{FromNapiValue, Function, JsObjectValue, Object, ToNapiValue, Unknown};
use napi::{Env, JsValue, sys};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Plain data on the JavaScript side.
pub struct Json<T>(pub T);

fn json_object(env: &Env) -> napi::Result<Object<'_>> {
    env.get_global()?.get_named_property_unchecked("JSON")
}

impl<T: Serialize> ToNapiValue for Json<T> {
    unsafe fn to_napi_value(env: sys::napi_env, Self(value): Self) -> napi::Result<sys::napi_value> {
        let text = serde_json::to_string(&value).map_err(|error| napi::Error::from_reason(error.to_string()))?;
        let env = Env::from_raw(env);
        let parse: Function<String, Unknown> = json_object(&env)?.get_named_property_unchecked("parse")?;
        Ok(parse.call(text)?.raw())
    }
}

impl<T: DeserializeOwned> FromNapiValue for Json<T> {
    unsafe fn from_napi_value(env: sys::napi_env, value: sys::napi_value) -> napi::Result<Self> {
        // SAFETY: the caller passes a live value of this environment.
        let value = unsafe { Unknown::from_napi_value(env, value) }?;
        let env = Env::from_raw(env);
        let stringify: Function<Unknown, Option<String>> =
            json_object(&env)?.get_named_property_unchecked("stringify")?;
        let text = stringify.call(value)?;
        let parsed = serde_json::from_str(text.as_deref().unwrap_or("null"));
        parsed.map(Self).map_err(|error| napi::Error::new(napi::Status::InvalidArg, error.to_string()))
    }
}
